"""A sidecar of your own, with one more tool. Start it with `edge-agent agent bg examples/sidecar`, then:

curl -N localhost:8002/run -H 'Content-Type: application/json' -d '{"task": "How long is agent_sidecar.py?"}'
"""

import json
import os
from dataclasses import asdict
from functools import cache

import uvicorn
from fastapi import Body, FastAPI
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import StreamingResponse

from edge_agent import ReActAgent, Tools, tool
from edge_agent.backends import connect


class ProjectTools(Tools):
    @tool(read_only=True)
    def count_lines(self, path: str) -> int:
        """Count the lines of a file."""
        return len(self._resolve(path).read_bytes().splitlines())


@cache
def brain():
    """The server at EDGE_AGENT_BASE_URL, else the embedded engine."""
    return connect(base_url=os.environ.get("EDGE_AGENT_BASE_URL"), model=os.environ.get("EDGE_AGENT_MODEL"))


tools = ProjectTools(os.environ.get("AGENT_WORKSPACE", "."), read_only=True)
app = FastAPI(docs_url=None, redoc_url=None)
app.add_middleware(TrustedHostMiddleware, allowed_hosts=["localhost", "127.0.0.1"])


@app.get("/health")
def health():
    return {"ok": True, "tools": [spec.name for spec in tools.specs]}


@app.post("/run")
def run(task: str = Body(embed=True, pattern=r"\S")):
    def lines():
        for event in ReActAgent(brain(), tools).stream(task):
            yield f"data: {json.dumps(asdict(event))}\n\n"
        yield "data: [DONE]\n\n"

    return StreamingResponse(lines(), media_type="text/event-stream")


if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=int(os.environ.get("AGENT_SIDECAR_PORT", "8002")))
