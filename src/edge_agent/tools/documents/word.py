"""A .docx file's text, as it reads with tracked changes accepted."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...errors import ToolError
from .office import check_unlocked

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_BODY = re.compile(r"word/document\d*\.xml")
_MARGINS = re.compile(r"word/(?:footnotes|endnotes|comments|header\d*|footer\d*)\.xml")
_UNSEEN = {"del", "moveFrom", "Fallback", "pPr"}  # a fallback repeats a text box for older programs
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


def read_word(path: str) -> Iterator[tuple[str, str]]:
    from xml.etree.ElementTree import parse
    from zipfile import ZipFile

    check_unlocked(path)
    with ZipFile(path) as archive:
        names = archive.namelist()
        body = next(filter(_BODY.fullmatch, names), "word/document.xml")
        members = [body, *sorted(filter(_MARGINS.fullmatch, names))]
        text = "\n".join(line for name in members for line in _lines(parse(archive.open(name)).getroot()))
    if not text and any(name.startswith("word/media/") for name in names):
        raise ToolError("it is a scan, with pictures and no text. Run it through OCR first.")
    yield "", text


def _lines(element: "Element") -> Iterator[str]:
    for child in _outermost(element, "p", "tr"):
        if _name(child) == "tr":
            cells = [" ".join(" ".join(_lines(cell)).split()) for cell in _outermost(child, "tc")]
            if any(cells):
                yield " | ".join(cells)
        elif text := "".join(_runs(child)).strip():
            yield _marker(child) + text


def _runs(paragraph: "Element") -> Iterator[str]:
    for child in _outermost(paragraph, "t", "txbxContent", *_CHARACTERS):
        if _name(child) == "txbxContent":
            yield "\n".join(["", *_lines(child), ""])
        else:
            yield _CHARACTERS.get(_name(child), child.text or "")


def _marker(paragraph: "Element") -> str:
    """Headings and list items as Markdown marks them."""
    style = paragraph.find("{*}pPr/{*}pStyle")
    name = "" if style is None else "".join(style.attrib.values())
    if heading := re.fullmatch(r"Title|Heading([1-6])", name):
        return "#" * int(heading[1] or 1) + " "
    return "- " * (paragraph.find("{*}pPr/{*}numPr") is not None)


def _outermost(element: "Element", *names: str) -> Iterator["Element"]:
    for child in element:
        if _name(child) in names:
            yield child
        elif _name(child) not in _UNSEEN:
            yield from _outermost(child, *names)


def _name(element: "Element") -> str:
    return element.tag.rpartition("}")[2]
