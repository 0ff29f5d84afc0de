"""Turn pages into text for the terminal."""

import re

from jinja2 import Template

MAX_TITLE_LENGTH = 60
STATUS_TEMPLATE = "link-preview {{ version }}: done"


def page_title(html):
    found = re.search(r"<title>(.*?)</title>", html, re.IGNORECASE | re.DOTALL)
    return found.group(1).strip()[:MAX_TITLE_LENGTH] if found else "(no title)"


def render_preview(url, title):
    return f"{title} <{url}>"


def status_line():
    return Template(STATUS_TEMPLATE).render(version="1.2")
