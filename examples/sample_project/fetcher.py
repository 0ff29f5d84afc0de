"""Download pages."""

import requests

TIMEOUT_SECONDS = 15
USER_AGENT = "link-preview/1.2"


def fetch_page(url):
    response = requests.get(url, headers={"User-Agent": USER_AGENT}, timeout=TIMEOUT_SECONDS)
    response.raise_for_status()
    return response.text
