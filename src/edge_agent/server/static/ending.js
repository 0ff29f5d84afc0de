// How a run ended: its answer, what that rests on, what to do next, and what became of the files.
import { answer, copyButton } from "./answer.js";
import { call } from "./api.js";
import { cost, step, VERDICTS } from "./cards.js";
import { button, el } from "./page.js";
import { inOrder } from "./text.js";

export function answerCard(final, runId) {
  const title = final.done ? "Answer" : final.exhausted ? "Not done: the best answer so far" : "Not done";
  const [tone, verdict] = VERDICTS[final.check] ?? [];
  const sources = final.sources.map((source, index) => sourceItem(source, `/runs/${runId}/sources/${index}`));
  const card = step(
    `.ending.${final.done ? "answered" : "unfinished"}`,
    title,
    cost(final.latency_ms, final.tokens),
    answer(final.answer),
    sources.length && el("div.sources", el("span.label", "Sources"), ...sources),
    verdict && el(`p.note.${tone}`, verdict),
    ...final.warnings.map((warning) => el("p.note.warn", warning)),
  );
  card.firstChild.append(copyButton(final.answer));
  return card;
}

function sourceItem({ path, line, label, query }, address) {
  const name = inOrder(path + (line ? `:${line}` : "") + (label || query ? ` (${label || query})` : ""));
  const lines = el("pre");
  const item = el("details", el("summary", name), lines);
  item.ontoggle = async () => {
    if (!item.open) return;
    const { text } = await call(address).catch((error) => ({ text: error.message }));
    const draw = (shown) => el(shown.startsWith(`${line}: `) ? "mark" : "span", shown);
    lines.replaceChildren(...inOrder(text).split("\n").map(draw));
  };
  return item;
}

/** What the user can do about a run that fell short. `wantedMore` says that it tried a tool that it did not have. */
export function nextSteps(final, wantedMore, { settings, read_only }, server) {
  const steps = [];
  if (read_only && (final.change_missing || wantedMore)) {
    steps.push(server.why_read_only ?? "This run was read-only. To allow edits, turn off Read-only, choose no policy that forbids them, and do not mark the task as a question.");
  } else if (final.change_missing) {
    steps.push("Follow up, and name the file and the exact change.");
  }
  if (final.exhausted) {
    const canRaise = final.n >= settings.max_steps && settings.max_steps < server.max_steps_hard;
    steps.push(`${canRaise ? `Raise the step budget (up to ${server.max_steps_hard}), or ask` : "Ask"} for one thing at a time and name the file.`);
  }
  if (final.check === "failed") steps.push("Read the check's output above, then follow up with a hint.");
  if (final.unconfirmed) steps.push("Read the change and try it. If it is wrong, undo it and say exactly what to change.");
  if (final.unsupported) steps.push("Do not rely on this answer. Ask again, and name the file that should hold it.");
  return steps.map((text) => el("p.note.next", el("b", "What to do"), text));
}

/** What the log says of the files. `undo` and `followUp` are functions, or null where they are not on offer. */
export function outcome({ status, changed }, undo, followUp) {
  const files = inOrder(changed.join(", "));
  const text = el("span", status === "undone" ? `Undone: ${files}` : files ? `Changed ${files}` : "No file was changed.");
  const problem = Object.assign(el("span.problem"), { role: "alert" });
  const undoing = button("button", "Undo", async () => {
    undoing.disabled = true;
    problem.textContent = "";
    await undo().catch((error) => (problem.textContent = error.message));
    undoing.disabled = false;
  });
  const canUndo = undo && files && status !== "undone";
  const buttons = [canUndo && undoing, followUp && button("button", "Follow up", followUp)];
  return el("p.note.changes", Object.assign(text, { role: "status" }), ...buttons, problem);
}
