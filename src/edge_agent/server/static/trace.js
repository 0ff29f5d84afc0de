// Draws one run from its events, live or from the log.
import { call } from "./api.js";
import { actionCard, card, cost, count, duration, folded, observationCard, plural, step, thoughtCard } from "./cards.js";
import { button, byId, el } from "./page.js";

const LIVE_CHARACTERS = 1500;
const NUDGES = { no_step: "held no step", cut_off: "was cut off", challenged: "was challenged" };
const STATUS_NAMES = { interrupted: "stopped" };

export const statusName = (status) => (STATUS_NAMES[status] ?? status).replace(/^./, (first) => first.toUpperCase());

export class Trace {
  id = null;
  #start = null;
  #step = null; // the step that still waits for its observation
  #look = null; // the runtime's own steps in a row
  #changed = new Set();
  #written = "";
  #status = "running";
  #list = byId("trace");

  constructor() {
    this.#list.replaceChildren();
    byId("facts").textContent = "";
    byId("empty").hidden = byId("gauge").hidden = true;
    byId("result").hidden = false;
    this.#setStatus("running");
    this.#wait("Starting");
  }

  add(event) {
    const following = innerHeight + scrollY >= document.body.scrollHeight - 80;
    if (event.type !== "look") this.#look = null;
    this.#handlers[event.type]?.(event);
    if (event.tokens) this.#gauge(event.tokens);
    if (following && event.type !== "start") byId("live").scrollIntoView({ block: "nearest" });
  }

  /** Ends the drawing. `undo` is an async function, or null where the server allows no writes. */
  close(undo, status = this.#status === "running" ? "interrupted" : this.#status) {
    this.#wait(null);
    this.#setStatus(status);
    if (!this.#changed.size) return;
    const files = [...this.#changed].join(", ");
    const text = el("span", status === "undone" ? `Undone: ${files}` : `Changed ${files}`);
    const note = el("p.note.changes", text);
    const undoing = button("button", "Undo", async () => {
      undoing.disabled = true;
      try {
        await undo(this.id);
        text.textContent = `Undone: ${files}`;
        undoing.remove();
        if (note.isConnected) this.#setStatus("undone");
      } catch (error) {
        text.textContent = error.message;
        undoing.disabled = false;
      }
    });
    text.setAttribute("role", "status");
    if (undo && status !== "undone") note.append(undoing);
    this.#list.append(note);
  }

  #handlers = {
    notice: ({ text }) => this.#wait(text),
    start: (event) => {
      this.#start = event;
      this.id = event.run_id;
      byId("facts").textContent = event.model;
      this.#wait("Waiting for the model");
    },
    look: (event) => {
      this.#look ??= this.#list.appendChild(step(".look", "Runtime", "taken by the runtime, with no model call"));
      this.#look.append(actionCard(event), observationCard({ ...event, error: event.text.startsWith("ERROR") }));
    },
    progress: ({ read, total }) => {
      if (total && !this.#written) this.#wait(`Reading the prompt: ${count(read ?? 0)} of ${count(total)} tokens`);
    },
    token: ({ text, reasoning }) => {
      this.#wait(reasoning ? "Thinking" : "Writing", (this.#written + text).slice(-LIVE_CHARACTERS));
    },
    step: (event) => {
      const thought = event.thought && thoughtCard(event.thought);
      this.#step = step("", `Step ${event.n}`, cost(event.latency_ms, event.tokens), thought, actionCard(event));
      this.#list.append(this.#step);
      this.#wait(`Running ${event.action}`);
    },
    observation: (event) => {
      this.#step.querySelector("header span").textContent = cost(event.latency_ms, event.tokens);
      this.#step.append(observationCard(event));
      for (const { path } of event.changes) this.#changed.add(path);
      this.#wait("Waiting for the model");
    },
    nudge: ({ n, reason, reply, text, latency_ms, tokens }) => {
      const parts = [card("thought", "Reply", folded(reply || "(empty)")), card("warn", "Nudge", el("p", text))];
      const title = `Step ${n}: the reply ${NUDGES[reason] ?? "was turned down"}`;
      this.#list.append(step("", title, cost(latency_ms, tokens), ...parts));
      this.#wait("Waiting for the model");
    },
    compaction: ({ before, after }) => {
      const sizes = `from about ${count(before)} to ${count(after)} tokens`;
      this.#list.append(el("p.note", `Older observations were shortened to fit the window, ${sizes}.`));
    },
    final: (event) => {
      const status = event.exhausted || event.change_missing ? "unfinished" : "answered";
      const title = event.exhausted ? "Best answer" : "Answer";
      const warnings = event.warnings.map((warning) => el("p.note.warn", warning));
      const note = cost(event.latency_ms, event.tokens);
      this.#list.append(step(`.ending.${status}`, title, note, markdown(event.answer), ...warnings));
      byId("facts").textContent = [this.#start.model, plural(event.n, "step"), duration(event.elapsed_ms)].join(" · ");
      this.#setStatus(status);
    },
    error: ({ message }) => {
      this.#list.append(step(".ending.failed", "The run failed", "", el("div.answer.plain", message)));
      this.#setStatus("failed");
    },
  };

  #setStatus(status) {
    this.#status = status;
    Object.assign(byId("status"), { className: `badge ${status}`, textContent: statusName(status) });
  }

  #wait(text, written = "") {
    const live = byId("live");
    live.hidden = text === null;
    live.firstChild.textContent = text;
    live.lastChild.textContent = this.#written = written;
  }

  #gauge({ read, cached, written }) {
    const used = read + cached + written;
    if (!used) return;
    const [gauge, size] = [byId("gauge"), this.#start.window];
    gauge.hidden = false;
    Object.assign(gauge.querySelector("meter"), { hidden: !size, value: size ? used / size : 0 });
    gauge.querySelector("span").textContent = `${count(used)}${size ? ` of ${count(size)}` : ""} tokens`;
  }
}

/** The answer as plain text at once, and as Markdown when the server has rendered it. */
function markdown(text) {
  const box = el("div.answer.plain", text);
  const show = ({ html }) => Object.assign(box, { className: "answer", innerHTML: html }); // it escapes all markup
  call("/agent/markdown", { text }).then(show, () => {});
  return box;
}
