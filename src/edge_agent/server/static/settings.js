// The settings panel: filled from the server's choices, read into a request, and set again from one.
import { byId } from "./page.js";

const CUSTOM = ":custom";
const [root, backend, url, key, model, steps, policy, kind, files, readOnly] = [
  "root", "backend", "base_url", "api_key", "model", "max_steps", "policy", "task-kind", "files", "read_only",
].map(byId);
let server;
let keyUrl = ""; // the one URL that the key was typed for
let underWay = null; // the run on the page, while it runs

export function fillSettings(choices) {
  server = choices;
  byId("roots").append(...server.roots.map((name) => new Option(name)));
  byId("base-urls").append(...server.base_urls.map((name) => new Option(name)));
  backend.append(...server.backends.map(({ label, name }) => new Option(label, name)));
  const custom = new Option(server.accepts_base_url ? "Custom" : "Custom (needs --allow-base-url)", CUSTOM);
  backend.append(Object.assign(custom, { disabled: !server.accepts_base_url }));
  policy.append(...Object.keys(server.policies).map((name) => new Option(name)));
  steps.max = server.max_steps_hard;
  readOnly.disabled = Boolean(server.why_read_only);
  byId("banner").hidden = server.web_search;
  byId("settings").open = !matchMedia("(max-width: 820px)").matches;
  backend.onchange = () => showBackend("");
  readOnly.onchange = policy.onchange = kind.onchange = showRights;
  url.oninput = dropStrayKey;
  key.oninput = url.onchange = () => (keyUrl = url.value.trim());
  writeSettings({ root: server.default_root });
}

export function readSettings() {
  return {
    ...(backend.value === CUSTOM ? { base_url: url.value, api_key: key.value } : { backend: backend.value }),
    root: root.value,
    model: model.value,
    max_steps: steps.valueAsNumber,
    policy: policy.value ? [policy.value] : [],
    mode: kind.value,
    files: files.value.split(",").map((path) => path.trim()).filter(Boolean),
    read_only: readOnly.checked,
    ask: server.asks,
    looks_as_steps: false,
  };
}

export function writeSettings(settings) {
  const name = settings.base_url ? CUSTOM : settings.backend || server.backends[0].name;
  // A back end that is gone is refused by the server. Falling back would send the task somewhere else.
  if (![...backend.options].some(({ value }) => value === name)) backend.append(new Option(name));
  backend.value = name;
  root.value = settings.root;
  url.value = settings.base_url ?? url.value;
  steps.value = Math.min(settings.max_steps ?? server.max_steps, server.max_steps_hard);
  policy.value = settings.policy?.[0] ?? "";
  kind.value = settings.mode ?? "auto";
  files.value = settings.files?.join(", ") ?? "";
  readOnly.checked = readOnly.disabled || Boolean(settings.read_only);
  dropStrayKey();
  showBackend(settings.model ?? "");
  showRights();
}

function dropStrayKey() {
  if (!keyUrl || keyUrl === url.value.trim()) return;
  if (key.value) key.placeholder = "Cleared, as the URL changed";
  key.value = keyUrl = "";
}

function showBackend(chosenModel) {
  const chosen = server.backends.find(({ name }) => name === backend.value);
  byId("custom").hidden = url.disabled = backend.value !== CUSTOM;
  model.disabled = Boolean(chosen?.model_is_fixed);
  model.value = model.disabled ? "" : chosenModel;
  model.placeholder = chosen?.model ?? "The back end's default";
}

export function setUnderWay(run) {
  underWay = run;
  showRights();
}

export const isReadOnly = () => readOnly.checked || kind.value === "ask" || Boolean(server.policies[policy.value]?.read_only);

function showRights() {
  const next = isReadOnly();
  const now = underWay?.read_only ?? next;
  const [tone, textContent] = now ? ["good", "Read-only"] : ["warn", server.asks ? "Asks before edits" : "Can edit files"];
  Object.assign(byId("mode"), { hidden: false, className: `badge ${tone}`, textContent });
  const edits = server.asks ? "Each edit is shown for you to allow or refuse." : "Edits are applied at once, and can be undone.";
  let note = server.why_read_only ?? (next ? "The next run will change no file." : edits);
  if (now !== next) note = `The run under way ${now ? "stays read-only" : "can still edit files"}. These settings are for the next one.`;
  byId("mode-note").textContent = note;
}
