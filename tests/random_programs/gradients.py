"""Compares the gradients of a smooth program with finite differences."""

import eddy
from random_programs.judge import Verdict
from random_programs.outcomes import load
from slopes import (
    assert_gradient,
    assert_modes_agree,
    assert_second_derivative,
    float_positions,
    gradient_of,
)


def judge_gradient(source, engine):
    """By all float arguments, by the first alone, and the second derivative."""
    names = load(source)
    function, argument_tuples = names["f"], list(names["arguments"]())
    everything, compared = float_positions(argument_tuples[0]), 0
    try:
        for positions in (everything, everything[:1]):
            gradient = gradient_of(function, positions, engine)
            for arguments in argument_tuples:
                compared += assert_gradient(gradient, function, arguments, positions)
        if compared:
            assert_second_derivative(function, argument_tuples[0], everything, engine)
            assert_modes_agree(function, argument_tuples[0], everything, engine, is_open=True)
    except eddy.TranslationError as error:
        return Verdict("refused" if error.lineno else "wrong", str(error))
    except Exception as error:  # noqa: BLE001
        return Verdict("wrong", f"{type(error).__name__}: {' '.join(str(error).split())}")
    return Verdict("same" if compared else "rounding")
