// The list of past runs, kept current, and read further back on request.
import { call } from "./api.js";
import { plural, statusName } from "./cards.js";
import { byId, el, link } from "./page.js";
import { line } from "./text.js";

const PAGE = 50;
let runs = [];
let hasOlder = false;
let drawn = "";

export const listed = () => runs;

export async function refreshRuns() {
  const newest = await call(`/runs?limit=${PAGE}`);
  const joint = runs.findIndex(({ id }) => id === newest.at(-1)?.id);
  const older = joint < 0 ? [] : runs.slice(joint + 1);
  if (!older.length && (joint < 0 || newest.length < PAGE)) hasOlder = newest.length === PAGE;
  runs = [...newest, ...older];
  drawRuns();
}

export async function listOlder() {
  const page = await call(`/runs?limit=${PAGE}&before=${runs.at(-1).id}`);
  hasOlder = page.length === PAGE;
  runs = [...runs, ...page.filter(({ id }) => id < runs.at(-1).id)];
  drawRuns();
}

/** Brings one entry up to date, wherever in the list it is. */
export function updateRun({ id, status, changed }) {
  Object.assign(runs.find((run) => run.id === id) ?? {}, { status, changed });
  drawRuns();
}

export function drawRuns() {
  const state = JSON.stringify([runs, hasOlder, location.hash]);
  if (state === drawn) return;
  drawn = state;
  const focused = byId("runs").querySelector(":focus")?.hash;
  byId("no-runs").hidden = runs.length > 0;
  byId("older").hidden = !hasOlder;
  byId("runs").replaceChildren(...runs.map((run) => el("li", runLink(run))));
  [...byId("runs").querySelectorAll("a")].find((item) => item.hash === focused)?.focus({ preventScroll: true });
}

function runLink({ id, task, root, status, started, changed }) {
  const when = new Date(started * 1000).toLocaleString([], { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
  const facts = [statusName(status), when, changed.length && plural(changed.length, "file"), root.split("/").pop()];
  const item = link(`#run=${id}`, line("span", task), el(`small.${status}`, facts.filter(Boolean).join(" · ")));
  if (item.hash === location.hash) item.setAttribute("aria-current", "true");
  return item;
}
