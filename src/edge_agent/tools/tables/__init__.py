"""SQL over one file: CSV, JSON, Parquet, a workbook's sheets or a log's lines."""

from .answers import columns, describe, query
from .loading import is_table

__all__ = ["columns", "describe", "is_table", "query"]
