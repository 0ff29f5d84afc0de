// The task, what it follows up on and its settings. They always change together, and outlast a reload.
import { byId } from "./page.js";
import { readSettings, writeSettings } from "./settings.js";

const task = byId("task");
let given = ""; // the text that we put there or sent: anything else is the user's draft
let follows = null; // { id, task }

export const hasDraft = () => task.value.trim() !== "" && task.value !== given;
export const hasAnswer = ({ status }) => status === "answered" || status === "unfinished";
export const readForm = () => ({ task: task.value, follows: follows?.id, ...readSettings() });
export const markSent = (text) => (given = text);

export function setTask(text) {
  task.value = given = text;
}

function setFollows(run) {
  follows = run;
  byId("following").hidden = !run;
  byId("followed").textContent = run?.task ?? "";
}

/** Ready to run it again; or, if it was a follow-up that was answered, to go on from it. */
export function takeTask(run) {
  const earlier = run.history.at(-1);
  setTask(earlier && hasAnswer(run) ? "" : run.task);
  setFollows(earlier && { id: run.id, task: hasAnswer(run) ? run.task : earlier[0] });
}

export function takeRun(run) {
  writeSettings({ ...run.settings, root: run.root });
  takeTask(run);
}

export function followUp(run) {
  writeSettings({ ...run.settings, root: run.root, mode: "auto", files: [] }); // those two were meant for its task
  if (!hasDraft()) setTask("");
  setFollows({ id: run.id, task: run.task });
  task.focus();
}

/** Returns the address that the form was left at, if this tab has been here before. The key is never stored. */
export function restoreForm() {
  addEventListener("pagehide", () => {
    const settings = { ...readSettings(), api_key: undefined };
    sessionStorage.form = JSON.stringify({ at: location.hash, text: task.value, given, follows, settings });
  });
  const kept = JSON.parse(sessionStorage.form ?? "null");
  if (!kept) return null;
  writeSettings(kept.settings);
  setFollows(kept.follows);
  task.value = kept.text;
  given = kept.given;
  return kept.at;
}

/** Shows an error beside the field that it names, else under the task. Null takes it away. */
export function showProblem(error) {
  const problem = byId("problem");
  document.querySelector("[aria-invalid]")?.removeAttribute("aria-invalid");
  Object.assign(problem, { hidden: !error, textContent: error?.message.replace(`${error.field}: `, "") ?? "" });
  if (!error) return;
  const field = byId(error.field)?.closest("#settings :is(input, select)");
  (field ? (field.closest(".pair, .switch") ?? field) : byId("ask")).after(problem);
  if (field) {
    byId("settings").open = true;
    field.setAttribute("aria-invalid", "true");
    field.focus();
  }
  problem.scrollIntoView({ block: "nearest" });
}

byId("unfollow").onclick = () => {
  setFollows(null);
  task.focus();
};
addEventListener("input", () => showProblem(null));
