"""SQL over one file: CSV, JSON, Parquet, a workbook's sheets or a log's lines."""

from .answers import columns, describe, flat_columns, query
from .loading import is_table

__all__ = ["columns", "describe", "flat_columns", "is_table", "query"]
