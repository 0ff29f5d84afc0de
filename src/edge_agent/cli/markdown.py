"""Markdown that loses nothing of an answer about code."""

from collections.abc import Iterator

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions
from rich.markdown import Markdown
from rich.segment import Segment

from .terminal import printable

# Without these, List<int> would vanish as HTML, and &lt; or a Windows path would be rewritten.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["entity", "escape", "image"])


class Answer:
    def __init__(self, text: str) -> None:
        self._markdown = Markdown("", hyperlinks=False, code_theme="ansi_dark")  # a link's target is shown
        self._markdown.parsed = _PARSER.parse(printable(text))
        for block in self._markdown.parsed:
            for token in block.children or ():
                if token.type == "softbreak":
                    token.type = "hardbreak"
                elif token.markup in ("_", "__", "*"):  # __init__.py, *.py and a*b*c
                    token.type, token.tag, token.nesting, token.content = "text", "", 0, token.markup

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        for line in console.render_lines(self._markdown, options, pad=False):
            while line and not line[-1].text.strip():  # rich pads with spaces, which would be copied along
                line.pop()
            for count, segment in enumerate(line, 1):
                yield Segment(printable(segment.text.rstrip() if count == len(line) else segment.text), segment.style)
            yield Segment.line()
