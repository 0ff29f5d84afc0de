"""SQL over a table: CSV, JSON, Parquet, a workbook's sheets, a table in a note or a log's lines."""

from .answers import columns, describe, flat_columns, is_a_series, members, query, values
from .loading import is_table

__all__ = ["columns", "describe", "flat_columns", "is_a_series", "is_table", "members", "query", "values"]
