import os

import pytest

from aec import InputError
from aec.envs.web.browser import find_chromium


@pytest.fixture(scope="session")
def chromium():
    try:
        return find_chromium(None)
    except InputError:
        if os.environ.get("CI"):
            raise
        pytest.skip("Chromium is not installed")
