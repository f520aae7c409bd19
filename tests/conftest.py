import os
import tempfile

import pytest


@pytest.fixture(scope="session", autouse=True)
def private_cache():
    """Tests leave the user's cache alone, unless EDDY_CACHE_DIR names one for them."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("EDDY_CACHE_DIR", os.environ.get("EDDY_CACHE_DIR", folder))
        yield
