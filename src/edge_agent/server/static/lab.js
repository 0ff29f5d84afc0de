// The Agent Lab: starts runs, stops them and reopens past ones. The log has the last word on every run.
import { call, startRun } from "./api.js";
import { followUp, hasAnswer, hasDraft, markSent, readForm, restoreForm, setTask, showProblem, takeRun, takeTask } from "./form.js";
import { drawRuns, listed, listOlder, refreshRuns, updateRun } from "./history.js";
import { button, byId } from "./page.js";
import { fillSettings, isReadOnly, setUnderWay } from "./settings.js";
import { Trace } from "./trace.js";

const EXAMPLES = {
  "Explain the project": "What does this project do?",
  "List its files": "Which files does this project have?",
  "Find TODOs": "Find the TODO comments and say which files hold them.",
  "Write a note": "Create NOTES.md with one sentence on what this project does.",
};
const RUN_POLL_MS = 500;
const LIST_POLL_MS = 4000;

let server;
let shown = null; // the Trace on the page
let own = null; // of the run that this page is streaming: { connection, isHeard, isStopWanted }

const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
const addressOf = (id) => (id ? `#run=${id}` : location.pathname);

function show(trace) {
  shown = trace;
  byId("empty").hidden = Boolean(trace);
  byId("result").hidden = !trace;
  byId("reuse").hidden = true;
  if (!own) setUnderWay(null);
  return trace;
}

function select(id) {
  history.pushState(null, "", addressOf(id));
  refreshRuns().catch(() => {});
}

async function run() {
  if (own) return;
  const [request, newest] = [readForm(), listed()[0]?.id ?? ""];
  setOwn({ connection: new AbortController() });
  const { signal } = own.connection;
  let trace, problem;
  try {
    const events = await startRun(request, signal);
    markSent(request.task);
    trace = show(new Trace(server));
    trace.reveal();
    for await (const event of events) {
      trace.add(event);
      if (event.run_id) select((trace.id = event.run_id));
      if (event.type === "start") call(`/runs/${trace.id}`).then((run) => trace === shown && trace.describe(run), () => {});
      if (event.type === "error" && !trace.hasStarted && request.base_url) problem = { ...event, field: "base_url" };
      own.isHeard = true;
      if (own.isStopWanted) stop();
    }
  } catch (error) {
    if (!signal.aborted && !trace?.id) problem = error;
  }
  if (signal.aborted && !trace?.id) {
    // The run may have begun, and even changed a file, before its first event got here.
    await refreshRuns().catch((error) => (problem = error));
    trace ??= show(new Trace(server));
    trace.id = listed().find(({ id, task }) => id > newest && request.task.trim().startsWith(task.trim()))?.id;
    if (trace.id) select(trace.id);
    else if (!own.isHeard) problem ??= new Error("The server had not answered. If the run began, it will be listed under Past runs.");
  }
  if (trace?.id && !trace.hasStarted) trace = show(new Trace(server, trace.id));
  setOwn(null);
  showProblem(problem);
  if (!trace?.id) return trace?.closeUnlogged(problem);
  trace.isStopping = signal.aborted;
  const ended = await watch(trace);
  if (ended && request.follows && !hasDraft()) takeTask(ended);
}

/** It waits for the server's first word, which says where in the log to look. A second press does not wait. */
function stop() {
  if (!own) return;
  if (own.isHeard || own.isStopWanted) own.connection.abort();
  own.isStopWanted = true;
  byId("stop").textContent = "Stop now";
}

function setOwn(streaming) {
  if (document.activeElement === byId("stop")) byId("task").focus({ preventScroll: true });
  own = streaming;
  byId("run").ariaDisabled = Boolean(own); // a button that is really disabled would drop the keyboard's focus
  Object.assign(byId("stop"), { hidden: !own, textContent: "Stop" });
  showProblem(null);
  if (own || !shown?.isRunning) setUnderWay(own && { read_only: isReadOnly() });
}

/** Draws what the log holds beyond the trace, until the run has ended or left the page. Gives the ended run. */
async function watch(trace) {
  const turn = (trace.turn = Symbol()); // a later call takes over
  for (; ; await pause(RUN_POLL_MS)) {
    const run = await call(`/runs/${trace.id}?skip=${trace.logged}`).catch((error) => error);
    if (trace !== shown || turn !== trace.turn) return null;
    if (run instanceof Error) {
      trace.lost(run);
      if (run.status) return null;
    } else if (draw(trace, run)) {
      return run;
    }
  }
}

/** Whether the run has ended. */
function draw(trace, run) {
  const undo = () => call(`/runs/${run.id}/undo`, {}).then(() => watch(trace));
  trace.catchUp(run, server.undoes && undo, hasAnswer(run) && (() => followUp(run)));
  if (!own) setUnderWay(run.status === "running" ? run : null);
  updateRun(run);
  return run.status !== "running";
}

/** Shows the run that the address names, or none. With `keepsForm`, the form already belongs to that run. */
async function followAddress(keepsForm) {
  if (own) {
    history.replaceState(null, "", addressOf(shown?.id));
    return showProblem(new Error("A run is under way. Stop it, or let it end, before you open another."));
  }
  showProblem(null);
  show(null);
  drawRuns();
  const [, id] = location.hash.match(/^#run=([\w-]+)$/) ?? [];
  const run = id && (await call(`/runs/${id}`));
  if (!run || own || location.hash !== addressOf(id)) return;
  const trace = show(new Trace(server, id));
  if (!keepsForm && !hasDraft()) takeRun(run);
  byId("reuse").hidden = !hasDraft();
  byId("reuse").onclick = () => {
    takeRun(run);
    byId("reuse").hidden = true;
  };
  const hasEnded = draw(trace, run);
  scrollTo(0, 0);
  if (!hasEnded) watch(trace);
}

/** Another tab or a terminal may start, undo or resume a run at any time. */
async function keepCurrent() {
  for (; ; await pause(LIST_POLL_MS)) {
    if (document.hidden && listed().length) continue;
    await refreshRuns().catch(() => {});
    const entry = listed().find(({ id }) => id === shown?.id);
    if (entry && !own && !shown.isRunning && shown.loggedStatus !== entry.status) watch(shown);
  }
}

async function open() {
  server = await call("/agent/choices");
  fillSettings(server);
  byId("sign-out").hidden = !server.has_token;
  for (const [name, text] of Object.entries(EXAMPLES)) {
    const use = () => {
      setTask(text);
      byId("task").focus();
    };
    if (!server.why_read_only || !text.startsWith("Create")) byId("examples").append(button("button", name, use));
  }
  const keepsForm = restoreForm() === location.hash;
  addEventListener("hashchange", () => followAddress(false).catch(showProblem));
  await Promise.all([refreshRuns(), followAddress(keepsForm)]).catch(showProblem);
  byId("run").disabled = false;
  keepCurrent();
}

byId("ask").onsubmit = (submit) => {
  submit.preventDefault();
  run();
};
byId("stop").onclick = stop;
byId("older").onclick = () => listOlder().catch(showProblem);
byId("sign-out").onclick = () => call("/agent/sign-out", {}).then(() => location.reload(), showProblem);
byId("skip").onclick = () => byId("task").focus();
byId("settings").addEventListener("invalid", () => (byId("settings").open = true), true);
addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) byId("run").click();
  if (key === "Escape") stop();
});
open().catch(showProblem);
