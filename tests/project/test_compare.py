"""The comparison that the other tests rely on notices what differs."""

from collections import deque

import numpy as np
import pytest

from compare import assert_same

PROMOTIONS = [
    (1.0, True),
    (1, True),
    (1.0, 1),
    (np.float64(1), 1.0),
    (np.int64(1), np.int8(1)),
    ([(1.0,)], [(1,)]),
    ({1.0: 0}, {1: 0}),
    ({1.0}, {1}),
    (deque([1.0]), deque([1])),
]


@pytest.mark.parametrize("wider, narrower", PROMOTIONS)
def test_only_a_test_that_says_so_takes_a_promoted_number(wider, narrower):
    assert_same(wider, narrower, promoted=True)
    with pytest.raises(AssertionError):
        assert_same(wider, narrower)
    with pytest.raises(AssertionError):
        assert_same(narrower, wider, promoted=True)


@pytest.mark.parametrize(
    "got, expected", [(2.0, 1), (np.array(1.0), 1.0), (np.ones(1), np.ones(1, np.float32))]
)
def test_promotion_excuses_no_other_value_or_array(got, expected):
    with pytest.raises(AssertionError):
        assert_same(got, expected, promoted=True)
