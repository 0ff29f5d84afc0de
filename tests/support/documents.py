"""Documents made by the libraries that people make them with."""

import json

import openpyxl
import pypdf
from pypdf.generic import ContentStream, DictionaryObject, NameObject

PICTURE = b"q 99 0 0 99 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID \x80 EI Q"


def write_pdf(path, *pages, **encryption):
    """A page is its text, or `PICTURE`."""

    def named(**entries):
        return DictionaryObject({NameObject(f"/{name}"): value for name, value in entries.items()})

    writer = pypdf.PdfWriter()
    font = named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for content in pages:
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")] = named(Font=named(F=font))
        if isinstance(content, str):
            lines = "".join(f"({line}) Tj T* " for line in content.splitlines())
            content = f"BT /F 12 Tf 14 TL 50 750 Td {lines}ET".encode()
        stream = ContentStream(None, writer)
        stream.set_data(content)
        page.replace_contents(stream)
    if encryption:
        writer.encrypt(**encryption)
    writer.write(path)


def write_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)


def write_notebook(path, *cells):
    """A cell is its source and its outputs."""
    cells = [
        {"cell_type": "code", "metadata": {}, "source": source.splitlines(True), "outputs": outputs}
        for source, *outputs in cells
    ]
    path.write_text(json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}))
