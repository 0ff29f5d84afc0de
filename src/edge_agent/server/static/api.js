// Calls to the server. A failure is an Error with a message to show and, if the server refused, a `status` and perhaps a `field`.

async function send(path, body, signal) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, { signal, ...(body && post) }).catch(() => {
    throw new Error("The server cannot be reached. Check that edge-agent serve is still running.");
  });
  if (response.ok) return response;
  const { detail, field } = await response.json().catch(() => ({}));
  const { status } = response;
  const message = status === 401 ? "You are signed out. Reload the page to sign in." : detail;
  throw Object.assign(new Error(message ?? `The server answered HTTP ${status}.`), { field, status });
}

export async function call(path, body) {
  const response = await send(path, body);
  return response.status === 204 ? null : response.json();
}

/** Starts a run, or throws if it is refused. The result yields its events, and the server's comments as notices. */
export async function startRun(request, signal) {
  return events((await send("/run", request, signal)).body.pipeThrough(new TextDecoderStream()).getReader());
}

async function* events(reader) {
  let rest = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) throw new Error("The connection to the server was lost, so the run has stopped.");
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines) {
      if (line === "data: [DONE]") return;
      if (line.startsWith("data: ")) yield JSON.parse(line.slice(6));
      else if (line.startsWith(": ") && !line.startsWith(": ping")) yield { type: "notice", text: line.slice(2) };
    }
  }
}
