import os
import shutil
import subprocess

import pytest

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@pytest.fixture
def chromium(tmp_path_factory):
    """Opens a page with further flags, and returns what the browser prints."""
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser and not os.environ.get("CI"):
        pytest.skip("needs Chromium")
    assert browser, "CI must install Chromium"

    def run(page, *flags):
        profile = f"--user-data-dir={tmp_path_factory.mktemp('profile')}"
        as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        command = [browser, *FLAGS, *as_root, profile, *flags, page.as_uri()]
        return subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=180
        ).stdout

    return run
