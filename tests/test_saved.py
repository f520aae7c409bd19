"""The files in saved/ are never made again: every later version must load them as they are."""

import pytest
from command import EDDY, SAVED, assert_results, call
from saved_results import CASES


def test_every_file_has_results():
    assert {path.stem for path in SAVED.glob("*.eddy")} == set(CASES)


@pytest.mark.parametrize("path", sorted(SAVED.iterdir()), ids=lambda path: path.name)
def test_results(path):
    arguments, results = CASES[path.stem]()
    assert_results(call([EDDY, "run", path], arguments), results)
