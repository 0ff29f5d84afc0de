// A change that waits for the user's leave.
import { call } from "./api.js";
import { card, diffLines, folded } from "./cards.js";
import { button, el } from "./page.js";

const SHOWN_LINES = 200;

export function questionCard({ id, action, input, diff }, runId) {
  const values = Object.entries(input).map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
  const proposal = diff === null ? values.map((text) => folded(text, undefined, SHOWN_LINES)) : [folded(diff, diffLines, SHOWN_LINES)];
  const reason = Object.assign(el("input"), { placeholder: "Reason, if any", ariaLabel: "Reason for refusing", maxLength: 4096 });
  const problem = Object.assign(el("p.problem"), { role: "alert" });
  const controls = el("fieldset.decide", button("button.primary", "Allow", () => decide(true)), reason, button("button", "Refuse", () => decide(false)));
  reason.onkeydown = ({ key, isComposing }) => key === "Enter" && !isComposing && decide(false);

  async function decide(allow) {
    controls.disabled = true;
    await call(`/runs/${runId}/questions/${id}`, { allow, reason: reason.value }).catch((error) => {
      problem.textContent = error.message;
      controls.disabled = false;
    });
  }

  const asking = diff === null ? `Let ${action} run? Undo cannot take back what it does.` : "Allow this change?";
  const drawn = card("warn.question", "Your turn", el("p", asking), el("figure.diff", ...proposal), controls, problem);
  return Object.assign(drawn, { tabIndex: -1 });
}
