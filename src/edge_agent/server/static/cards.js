// The pieces that a run is drawn with.
import { button, el } from "./page.js";
import { inOrder, prose } from "./text.js";

const SHOWN_LINES = 6;
const SHOWN_DIFF_LINES = 16;
const CHARACTERS_A_LINE = 100;
export const VERDICTS = {
  passed: ["good", "The check passed."],
  no_worse: ["warn", "The check still fails, but only in tests that failed before the run."],
  failed: ["bad", "The check failed."],
};

export const statusName = (status) =>
  ({ interrupted: "Stopped", unfinished: "Not done" })[status] ?? status.replace(/^./, (first) => first.toUpperCase());
export const count = (number) => number.toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const duration = (ms) => (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`);

export function cost(ms, { read, cached, written, estimated }) {
  if (!(read + cached + written)) return duration(ms);
  const tokens = [`${count(read)} read`, cached && `${count(cached)} cached`, `${count(written)} written`];
  return `${duration(ms)} · ${estimated ? "estimated " : ""}tokens: ${tokens.filter(Boolean).join(", ")}`;
}

/** `draw(text)`, or for a long text its start and a button that shows the rest. */
export function folded(text, draw = (part) => el("pre", part), shown = SHOWN_LINES) {
  const whole = inOrder(text.trimEnd());
  const lines = whole.split("\n");
  const start = lines.slice(0, shown).join("\n").slice(0, shown * CHARACTERS_A_LINE);
  if (lines.length <= shown + 2 && whole.length <= (shown + 2) * CHARACTERS_A_LINE) return draw(whole);
  const toggle = button("button.quiet.fold", "", () => show(toggle.getAttribute("aria-expanded") !== "true"));
  const box = el("div", el("div"), toggle);
  function show(all) {
    box.firstChild.replaceWith(draw(all ? whole : start));
    toggle.setAttribute("aria-expanded", all);
    toggle.textContent = all ? "Show less" : lines.length > shown ? `Show all ${count(lines.length)} lines` : "Show all";
  }
  show(false);
  return box;
}

export const step = (kind, title, note, ...parts) =>
  el(`article.step${kind}`, el("header", el("h3", title), el("span", note)), ...parts);

export const card = (kind, label, ...parts) => el(`div.card.${kind}`, el("span.label", label), el("div", ...parts));

export const thoughtCard = (text) => card("thought", "Thought", folded(text, (part) => prose(part)));

export function actionCard({ action, input }) {
  const values = Object.entries(input).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  return card("action", "Action", folded(values.join("  "), (part) => el("div.call", el("b", action), " ", part), 2));
}

export function observationCard({ text, error, changes = [] }) {
  if (error) return card("bad", "Error", folded(text.replace(/^ERROR: /, "")), ...changes.map(diff));
  return card("observation", "Observation", folded(text), ...changes.map(diff));
}

export function checkStep({ n, command, verdict, text, latency_ms }) {
  const [tone, said] = VERDICTS[verdict];
  const result = card(tone, "Result", el("p", said), text && folded(text));
  return step(".look", n ? "Check" : "Check, before any change", duration(latency_ms), card("action", "Command", el("pre", command)), result);
}

export function diffLines(text) {
  const tones = { "+": ".good", "-": ".bad", "@": ".muted" };
  return el("pre", ...text.split("\n").map((line) => el(`span${tones[line[0]] ?? ""}`, line || " ")));
}

export function diff({ path, diff: text, created, deleted, moved_from }) {
  const hunks = text.split("\n").slice(2); // after the two lines that name the file
  const lines = (sign) => hunks.filter((line) => line[0] === sign).length;
  const name = el("b", inOrder(moved_from ? `${moved_from} → ${path}` : path), created && " (new)", deleted && " (deleted)");
  const caption = el("figcaption", name, el("span.good", `+${lines("+")}`), el("span.bad", `−${lines("-")}`));
  return el("figure.diff", caption, folded(hunks.join("\n"), diffLines, SHOWN_DIFF_LINES));
}
