// The Agent Lab: starts runs, stops them and reopens past ones.
import { call, startRun } from "./api.js";
import { plural } from "./cards.js";
import { button, byId, el, link } from "./page.js";
import { fillSettings, readSettings } from "./settings.js";
import { statusName, Trace } from "./trace.js";

const EXAMPLES = {
  "Explain the project": "What does this project do?",
  "List its files": "Which files does this project have?",
  "Find TODOs": "Find the TODO comments and say which files hold them.",
  "Write a note": "Create NOTES.md with one sentence on what this project does.",
};
const AFTER_STOP_MS = 1500; // the server needs a moment to end the run and close its log

const task = byId("task");
let undo = null;
let current = null; // the AbortController of the run under way

async function run() {
  if (current) return;
  setRunning(new AbortController());
  const { signal } = current;
  let trace;
  try {
    const events = await startRun({ task: task.value, ...readSettings() }, signal);
    trace = new Trace();
    select(null);
    for await (const event of events) {
      trace.add(event);
      if (event.type === "start") select(trace.id);
    }
  } catch (error) {
    if (signal.aborted) setTimeout(listRuns, AFTER_STOP_MS);
    else if (trace) trace.add({ type: "error", message: error.message });
    else showProblem(error);
  }
  trace?.close(undo);
  setRunning(null);
  listRuns();
}

function setRunning(controller) {
  if (document.activeElement === byId("stop")) task.focus({ preventScroll: true });
  current = controller;
  byId("run").ariaDisabled = Boolean(current); // a button that is really disabled would drop the keyboard's focus
  byId("stop").hidden = !current;
  if (current) showProblem(null);
}

function showProblem(error) {
  Object.assign(byId("problem"), { hidden: !error, textContent: error?.message ?? "" });
  document.querySelector("[aria-invalid]")?.removeAttribute("aria-invalid");
  const field = error?.field && byId(error.field);
  if (!field) return;
  byId("problem").textContent = error.message.replace(error.field, field.labels[0].firstChild.data.trim());
  if (byId("settings").contains(field)) byId("settings").open = true;
  field.setAttribute("aria-invalid", "true");
  field.focus();
}

function select(id) {
  history.replaceState(null, "", id ? `#run=${id}` : location.pathname);
  listRuns();
}

async function listRuns() {
  const runs = await call("/runs").catch(() => null);
  if (!runs) return;
  const focused = byId("runs").querySelector(":focus")?.hash;
  byId("no-runs").hidden = runs.length > 0;
  byId("runs").replaceChildren(...runs.map((past) => el("li", runLink(past))));
  [...byId("runs").querySelectorAll("a")].find((item) => item.hash === focused)?.focus();
}

function runLink({ id, task: text, status, started, changed }) {
  const when = new Date(started * 1000).toLocaleString([], { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
  const facts = [statusName(status), when, changed.length && plural(changed.length, "file")].filter(Boolean);
  const item = link(`#run=${id}`, el("span", text), el(`small.${status}`, facts.join(" · ")));
  if (item.hash === location.hash) item.setAttribute("aria-current", "true");
  item.onclick = (click) => {
    if (!current) return;
    click.preventDefault();
    showProblem(new Error("A run is under way. Stop it, or let it end, before you open another."));
  };
  return item;
}

async function reopen() {
  const [, id] = location.hash.match(/^#run=([\w-]+)$/) ?? [];
  if (!id || current) return;
  const past = await call(`/runs/${id}`);
  if (current || location.hash !== `#run=${id}`) return;
  showProblem(null);
  task.value = past.task;
  const trace = new Trace();
  past.events.forEach((event) => trace.add(event));
  trace.close(undo, past.status);
  scrollTo(0, 0);
  listRuns();
}

async function open() {
  const choices = await call("/agent/choices");
  fillSettings(choices);
  if (choices.writes) undo = (id) => call(`/runs/${id}/undo`, {}).then(listRuns);
  for (const [name, text] of Object.entries(EXAMPLES)) {
    const use = () => Object.assign(task, { value: text }).focus();
    if (choices.writes || !text.startsWith("Create")) byId("examples").append(button("button", name, use));
  }
  byId("run").disabled = false;
  await Promise.all([listRuns(), reopen()]);
}

byId("ask").onsubmit = (submit) => {
  submit.preventDefault();
  run();
};
byId("stop").onclick = () => current?.abort();
byId("settings").addEventListener("invalid", () => (byId("settings").open = true), true);
addEventListener("hashchange", () => reopen().catch(showProblem));
addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) byId("run").click();
  if (key === "Escape") current?.abort();
});
open().catch(showProblem);
