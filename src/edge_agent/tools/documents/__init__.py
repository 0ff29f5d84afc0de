"""Word files, PDFs, workbooks and notebooks as text, in parts that can be cited."""

from .parts import Line, Part, document_lines, is_document, read_document, scanned_pages

__all__ = ["Line", "Part", "document_lines", "is_document", "read_document", "scanned_pages"]
