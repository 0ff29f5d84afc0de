"""The tool table and the file tools."""

from .spec import tool
from .table import Approval, Tools, openai_schemas, tool_docs, tool_names
from .web import web_search_available

__all__ = ["Approval", "Tools", "openai_schemas", "tool", "tool_docs", "tool_names", "web_search_available"]
