// Draws one run from its events, live or from the log.
import {
  actionCard, card, checkStep, cost, count, diff, duration, folded, observationCard, plural, statusName, step, thoughtCard,
} from "./cards.js";
import { answerCard, nextSteps, outcome } from "./ending.js";
import { byId, el } from "./page.js";
import { questionCard } from "./question.js";
import { prose } from "./text.js";

const LIVE_CHARACTERS = 1500;
const FOLLOWS_WITHIN_PIXELS = 80;
const NUDGES = { no_step: "held no step", cut_off: "was cut off", challenged: "was challenged" };
const NOT_LOGGED = ["notice", "progress", "token", "question"];

export class Trace {
  logged = 0; // how many of the log's events are drawn
  loggedStatus = null;
  isStopping = false;
  #server;
  #start = null;
  #step = null; // the step that still waits for its observation
  #look = null; // the runtime's own steps in a row
  #question = null;
  #final = null;
  #closing = []; // what is drawn again whenever the run's status changes
  #wantedMore = false;
  #written = "";
  #status = "running";
  #list = byId("trace");

  constructor(server, id = null) {
    this.#server = server;
    this.id = id;
    for (const part of ["trace", "facts", "about"]) byId(part).replaceChildren();
    byId("gauge").hidden = true;
    this.#setStatus("running");
    this.#wait("Starting");
  }

  get hasStarted() {
    return this.#start !== null;
  }

  get isRunning() {
    return this.#status === "running" || this.#status === "stopping";
  }

  reveal() {
    byId("end").scrollIntoView({ block: "nearest" });
  }

  add(event) {
    this.#following(() => this.#draw(event));
  }

  /** Says where the run works and with what. */
  describe({ task, root, server, read_only, history }) {
    const fact = (name, value) => el("span", el("b", name), " ", value);
    const facts = [fact("Folder", root), fact("Server", server), el("span", read_only ? "Read-only" : "Edits allowed")];
    const turns = history.map(([asked, answered]) => el("div", el("b", prose(asked)), prose(answered)));
    const earlier = turns.length && el("details", el("summary", `Follows ${plural(turns.length, "earlier turn")}`), ...turns);
    if (byId("about").firstChild) return;
    this.#following(() => byId("about").append(el("div", earlier, folded(task, prose, 3), el("p.hint", ...facts))));
  }

  /** Draws the log's further events, and the outcome if the run has ended. See `outcome` for the two actions. */
  catchUp(run, undo, followUp) {
    this.describe(run);
    this.#following(() => {
      this.#question?.remove();
      for (const part of this.#closing.splice(0)) part.remove();
      for (const event of run.events) this.#draw(event);
      const hasFailed = this.#status === "failed" && run.status === "interrupted"; // in a way that could not be logged
      this.loggedStatus = run.status;
      this.#setStatus(hasFailed ? "failed" : run.status === "running" && this.isStopping ? "stopping" : run.status);
      if (this.isRunning) return this.#wait(this.isStopping ? "Waiting for the current step to end" : "Waiting for the next step");
      this.#wait(null);
      this.isStopping = false;
      const advice = this.#final ? nextSteps(this.#final.event, this.#wantedMore, run, this.#server) : [];
      const unreported = run.unreported.length && step("", "Changed as the run was stopped", "", ...run.unreported.map(diff));
      const parts = [unreported, outcome(run, undo, followUp)].filter(Boolean);
      this.#final?.card.append(...advice);
      this.#list.append(...parts);
      this.#closing = [...advice, ...parts];
    });
  }

  /** The log cannot be read. Only a refusal, which has a `status`, is final. */
  lost({ message, status }) {
    this.#question?.remove();
    if (this.isRunning) this.#setStatus("unknown");
    this.#wait(status ? null : message);
    if (status) this.#list.append((this.#closing[this.#closing.length] = el("p.note.bad", message)));
  }

  /** Ends a run that never got as far as the log. */
  closeUnlogged(problem) {
    this.#wait(null);
    if (this.isRunning) this.#setStatus(problem ? "unknown" : "interrupted");
    if (!problem) this.#list.append(outcome({ changed: [] }));
  }

  /** Keeps the end of the run in view, unless the user has scrolled away from it. */
  #following(draw) {
    const end = byId("end").getBoundingClientRect().top;
    draw();
    if (end >= -FOLLOWS_WITHIN_PIXELS && end <= innerHeight + FOLLOWS_WITHIN_PIXELS) this.reveal();
  }

  #draw(event) {
    if (event.type !== "look") this.#look = null;
    if (!NOT_LOGGED.includes(event.type)) this.logged++;
    this.#question?.remove();
    this.#handlers[event.type]?.(event);
    if (event.tokens) this.#gauge(event.tokens);
  }

  #handlers = {
    notice: ({ text }) => this.#wait(text),
    start: (event) => {
      this.#start = event;
      this.#final = null; // a resumed run starts again in the same log
      byId("facts").textContent = event.model;
      this.#wait("Waiting for the model");
    },
    look: (event) => {
      this.#look ??= this.#list.appendChild(step(".look", "Runtime", "taken by the runtime itself"));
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
      this.#wantedMore ||= !this.#start.tools.includes(event.action);
      this.#wait(`Running ${event.action}`);
    },
    question: (event) => {
      this.#question = (this.#step ?? this.#list).appendChild(questionCard(event, this.id));
      this.#wait(null);
      this.#question.focus();
    },
    check: (event) => this.#list.append(checkStep(event)),
    observation: (event) => {
      this.#step.querySelector("header span").textContent = cost(event.latency_ms, event.tokens);
      this.#step.append(observationCard(event));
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
      this.#final = { event, card: this.#list.appendChild(answerCard(event, this.id)) };
      byId("facts").textContent = [this.#start.model, plural(event.n, "step"), duration(event.elapsed_ms)].join(" · ");
      this.#setStatus(event.done ? "answered" : "unfinished");
    },
    error: ({ message }) => {
      this.#list.append(step(".ending.failed", "The run failed", "", el("div.answer", prose(message))));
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
