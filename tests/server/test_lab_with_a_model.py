import re

import pytest
from playwright.sync_api import expect
from support.browser import expect_end, run
from support.real_models import small_model_path
from support.serving import as_command

pytestmark = pytest.mark.model
SLOW = 240_000


@pytest.fixture(scope="module")
def path():
    """Found before the test's home takes the place of the model cache."""
    return small_model_path()


def test_a_stop_and_then_a_run_on_the_embedded_engine(path, page, root):
    with as_command("--dir", root, "--model", path, "--max-steps", 2) as (_, client, _):
        page.goto(str(client.base_url))
        run(page, "Tell a long story about app.py.")
        expect(page.locator("#live")).to_contain_text(re.compile("Reading the prompt|Writing"), timeout=SLOW)
        page.keyboard.press("Escape")
        expect_end(page, "Stopped")

        run(page, "What is TIMEOUT in app.py?")
        expect(page.locator(".ending:not(.failed) .answer")).not_to_be_empty(timeout=SLOW)
        expect(page.locator("#gauge")).to_contain_text("tokens")
        expect(page.locator(".changes")).to_contain_text("No file was changed")
