import shutil

import pytest


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    """Drive the machine's own Chromium. Without one on PATH, Playwright looks for the copy that it installs."""
    return browser_type_launch_args | {"executable_path": shutil.which("chromium")}
