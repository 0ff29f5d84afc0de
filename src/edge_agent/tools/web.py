"""`web_search`, through SerpAPI."""

from typing import Any

from ..errors import ToolError
from ..keys import redact, stored_key

SERPAPI_URL = "https://serpapi.com/search.json"
KEY_NAME = "SERPAPI_API_KEY"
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
    box, graph = data.get("answer_box") or {}, data.get("knowledge_graph") or {}
    direct = isinstance(box, dict) and (box.get("answer") or box.get("result") or box.get("snippet"))
    lines = [f"Answer: {direct}"] if direct else []
    if graph.get("description"):
        lines.append(f"{graph.get('title', 'Summary')}: {graph['description']}")
    for number, result in enumerate((data.get("organic_results") or [])[: max(num, 1)], 1):
        lines.append(f"{number}. {result.get('title', '')} ({result.get('link', '')})\n{result.get('snippet', '')}")
    return "\n".join(lines) or f"No results for {query!r}."


def _fetch(parameters: dict[str, str], key: str) -> dict[str, Any]:
    # urllib, since httpx logs each URL and this one holds the key.
    import json
    from urllib.error import HTTPError
    from urllib.parse import urlencode
    from urllib.request import urlopen

    try:
        try:
            response = urlopen(f"{SERPAPI_URL}?{urlencode(parameters)}", timeout=30)
        except HTTPError as refusal:
            response = refusal  # its body says why
        with response:
            status, data = response.status, dict(json.load(response))
    except (OSError, ValueError, TypeError) as error:
        raise ToolError(redact(f"web_search got no usable reply from SerpAPI: {error}", key)) from None
    # "No results" also comes with an `error`, but as a success.
    if status != 200 or ("error" in data and data.get("search_metadata", {}).get("status") != "Success"):
        raise ToolError(redact(f"SerpAPI refused the search (HTTP {status}): {data.get('error')}", key))
    return data
