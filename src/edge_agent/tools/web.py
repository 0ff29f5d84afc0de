"""`web_search`, through SerpAPI."""

import json
from typing import Any

from ..common.keys import redact, stored_key
from ..errors import ToolError

SERPAPI_URL = "https://serpapi.com/search.json"
KEY_NAME = "SERPAPI_API_KEY"
_MAX_REPLY_BYTES = 10_000_000
DISABLED = f"web_search is disabled (no {KEY_NAME} in env)."


def web_search_available() -> bool:
    return stored_key(KEY_NAME) is not None


def search(query: str, num: int) -> str:
    key = stored_key(KEY_NAME)
    if key is None:
        raise ToolError(DISABLED)
    if not query.strip():
        raise ToolError("query is empty.")
    data = _fetch({"engine": "google", "q": query, "api_key": key}, key)
    answers = (box.get("answer") or box.get("result") or box.get("snippet") for box in _objects(data, "answer_box"))
    lines = [f"Answer: {answer}" for answer in answers if answer]
    for graph in _objects(data, "knowledge_graph"):
        if graph.get("description"):
            lines.append(f"{graph.get('title', 'Summary')}: {graph['description']}")
    for number, result in enumerate(_objects(data, "organic_results")[: max(num, 1)], 1):
        lines.append(f"{number}. {result.get('title', '')} ({result.get('link', '')})\n{result.get('snippet', '')}")
    return "\n".join(lines) or f"No results for {query!r}."


def _objects(data: dict[str, Any], name: str) -> list[dict[str, Any]]:
    """A section of the reply, which may be missing, one object or several."""
    section = data.get(name)
    return [item for item in (section if isinstance(section, list) else [section]) if isinstance(item, dict)]


def _fetch(parameters: dict[str, str], key: str) -> dict[str, Any]:
    # urllib, since httpx logs each URL and this one holds the key.
    from http.client import HTTPException
    from urllib.error import HTTPError
    from urllib.parse import urlencode
    from urllib.request import urlopen

    try:
        try:
            response = urlopen(f"{SERPAPI_URL}?{urlencode(parameters)}", timeout=30)
        except HTTPError as refusal:
            response = refusal  # its body says why
        with response:
            status, body = response.status, response.read(_MAX_REPLY_BYTES)
    except (OSError, ValueError, HTTPException) as error:
        raise ToolError(redact(f"web_search got no usable reply from SerpAPI: {error}", key)) from None
    try:
        data = dict(json.loads(body))
    except (ValueError, TypeError):
        raise ToolError(f"web_search got no usable reply from SerpAPI: HTTP {status}, not a JSON object.") from None
    # "No results" also comes with an `error`, but as a success.
    succeeded = any(about.get("status") == "Success" for about in _objects(data, "search_metadata"))
    if status != 200 or ("error" in data and not succeeded):
        raise ToolError(redact(f"SerpAPI refused the search (HTTP {status}): {data.get('error')}", key))
    return data
