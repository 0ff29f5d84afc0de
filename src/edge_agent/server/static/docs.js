// The API reference, drawn from /openapi.json so that it needs no network.
import { call } from "./api.js";
import { byId, el, link } from "./page.js";

const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? el("code", part) : part));
const table = (rows) => el("table", ...rows.map((cells) => el("tr", ...cells.map((cell) => el("td", ...cell)))));

function typeOf(schema) {
  const name = schema.$ref?.split("/").pop();
  const choices = schema.anyOf ?? schema.oneOf;
  if (name) return [link(`#${name}`, name)];
  if (choices) return choices.flatMap((choice, index) => [index && " | ", ...typeOf(choice)]);
  if (schema.items) return ["list of ", ...typeOf(schema.items)];
  if (schema.enum || schema.const) return [(schema.enum ?? [schema.const]).map((value) => JSON.stringify(value)).join(" | ")];
  return [schema.type ?? "any"];
}

const field = (name, schema, required) => [
  [el("code", name), required && el("span.hint", " required")],
  typeOf(schema),
  prose(schema.description),
];
const contentOf = ({ content = {} }) =>
  Object.entries(content).flatMap(([type, { schema }]) => (type.endsWith("json") ? typeOf(schema) : [type]));

function route(path, method, { description, parameters = [], requestBody, responses }) {
  const inputs = parameters.map(({ name, schema, required, description }) => field(name, { ...schema, description }, required));
  if (requestBody) inputs.push([["JSON body"], contentOf(requestBody), []]);
  const outputs = Object.entries(responses).map(([status, it]) => [[status], contentOf(it), prose(it.description)]);
  const title = el("h3", el("span.badge.action", method.toUpperCase()), " ", path);
  const request = inputs.length ? [el("h4", "Request"), table(inputs)] : [];
  return el("section.panel", title, el("p", ...prose(description)), ...request, el("h4", "Responses"), table(outputs));
}

function definition([name, schema]) {
  const fields = Object.entries(schema.properties ?? {}).map(([key, it]) => field(key, it, schema.required?.includes(key)));
  const body = schema.properties ? table(fields) : el("p", ...typeOf(schema));
  return Object.assign(el("section.panel", el("h3", name), el("p", ...prose(schema.description)), body), { id: name });
}

const { info, paths, components } = await call("/openapi.json");
byId("reference").append(
  el("p", ...prose(info.description)),
  el("h2", "Routes"),
  ...Object.entries(paths).flatMap(([path, methods]) => Object.entries(methods).map((it) => route(path, ...it))),
  el("h2", "Schemas"),
  ...Object.entries(components.schemas).map(definition),
);
