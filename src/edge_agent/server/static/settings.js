// The settings panel: filled from the server's choices, and read into a request.
import { byId } from "./page.js";

const CUSTOM = ":custom";
const [backend, model, policy, readOnly] = ["backend", "model", "policy", "read_only"].map(byId);
let server;

export function fillSettings(choices) {
  server = choices;
  byId("root").value = server.default_root;
  byId("roots").append(...server.roots.map((root) => new Option(root)));
  backend.append(...server.backends.map(({ label, name }) => new Option(label, name)));
  const custom = new Option(server.accepts_base_url ? "Custom" : "Custom (needs --allow-base-url)", CUSTOM);
  backend.append(Object.assign(custom, { disabled: !server.accepts_base_url }));
  policy.append(...Object.keys(server.policies).map((name) => new Option(name)));
  Object.assign(byId("max_steps"), { value: server.max_steps, max: server.max_steps_hard });
  Object.assign(readOnly, { checked: !server.writes, disabled: !server.writes });
  byId("banner").hidden = server.web_search;
  byId("settings").open = !matchMedia("(max-width: 820px)").matches;
  backend.onchange = showBackend;
  readOnly.onchange = policy.onchange = showMode;
  showBackend();
  showMode();
}

function showBackend() {
  const chosen = server.backends.find(({ name }) => name === backend.value);
  byId("custom").hidden = byId("base_url").disabled = Boolean(chosen);
  model.value = "";
  model.placeholder = chosen?.model ?? "The back end's default";
  model.disabled = Boolean(chosen?.model_is_fixed);
}

function showMode() {
  const writes = server.writes && !readOnly.checked && !server.policies[policy.value]?.read_only;
  const badge = writes ? ["warn", "Can edit files"] : ["good", "Read-only"];
  Object.assign(byId("mode"), { hidden: false, className: `badge ${badge[0]}`, textContent: badge[1] });
  let note = writes ? "Edits are applied at once, and can be undone." : "This run will change no file.";
  if (!server.writes) note = "This server changes no file. Start it with --yes to allow edits.";
  byId("mode-note").textContent = note;
}

export function readSettings() {
  const custom = { base_url: byId("base_url").value, api_key: byId("api_key").value };
  return {
    ...(backend.value === CUSTOM ? custom : { backend: backend.value }),
    root: byId("root").value,
    model: model.value,
    max_steps: byId("max_steps").valueAsNumber,
    policy: policy.value ? [policy.value] : [],
    read_only: readOnly.checked,
  };
}
