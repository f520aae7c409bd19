"""The suite's options, and fixtures that keep tests apart from the user's cache and each other."""

import gc
import os
import tempfile

import pytest


def pytest_addoption(parser):
    parser.addoption("--update-golden", action="store_true", help="rewrite tests/loops/golden")


def pytest_collection_finish():
    """The collector would spend a fifth of the run walking the modules and the tests."""
    gc.freeze()
    gc.set_threshold(10_000)


@pytest.fixture(scope="session", autouse=True)
def private_cache():
    """Tests leave the user's cache alone, unless EDDY_CACHE_DIR names one for them."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("EDDY_CACHE_DIR", os.environ.get("EDDY_CACHE_DIR", folder))
        yield


@pytest.fixture
def fresh_programs(monkeypatch):
    """New default programs and a new scope for eddy.paddle, which runs them on the VM."""
    from eddy.paddle import fluid

    monkeypatch.setenv("EDDY_ENGINE", "vm")
    before = [
        (switch, switch(fluid.Program()))
        for switch in (fluid.framework.switch_main_program, fluid.framework.switch_startup_program)
    ]
    with fluid.scope_guard(fluid.Scope()):
        yield
    for switch, program in before:
        switch(program)
