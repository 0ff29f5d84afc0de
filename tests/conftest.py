import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def nobodys_keys_or_settings(tmp_path_factory):
    """No test sees the keys, settings or runs of whoever runs it. Only the model cache is shared."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.copy():
            if name.endswith("_API_KEY") or name.startswith("EDGE_AGENT_"):
                patch.delenv(name)
        patch.setenv("XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
        for name in ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
            patch.setenv(name, str(home))
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if os.environ.get("CI") and report.skipped and "../shared" not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"A test may not be skipped in CI: {report.longrepr}"
    return report
