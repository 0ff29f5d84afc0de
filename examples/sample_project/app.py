"""Print a one-line preview of each link given on the command line."""

import sys

from fetcher import fetch_page
from report import page_title, render_preview, status_line


def preview(url):
    return render_preview(url, page_title(fetch_page(url)))


def main(urls):
    for url in urls:
        print(preview(url))
    print(status_line())


if __name__ == "__main__":
    main(sys.argv[1:])
