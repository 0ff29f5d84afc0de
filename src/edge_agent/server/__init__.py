"""The HTTP server and the Agent Lab. docs/http.md describes them."""
