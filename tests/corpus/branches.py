"""Branches whose direction is known only at run time."""

import numpy as np


def rescale_by_elif_chain(x):
    peak = np.abs(x).max()
    if peak > 100.0:
        y = np.sign(x) * np.log1p(np.abs(x))
    elif peak > 1.0:
        y = x / peak
    elif peak > 0.0:
        y = x * 2.0
    else:
        y = np.ones_like(x)
    return y


def clip_gradient_without_else(grad, max_norm):
    norm = np.sqrt((grad * grad).sum())
    clipped = False
    if norm > max_norm:
        grad = grad * (max_norm / norm)
        clipped = True
    return grad, clipped


def nested_conditional_expressions(x, flip):
    total = x.sum()
    sign = 1 if total > 0 else -1 if total < 0 else 0
    return (x[::-1] if flip else x) * sign


def conditional_expression_guards_division(total, count):
    mean = total / count if count else 0.0
    return mean + 1.0


def and_guards_index(x, i):
    if i < len(x) and x[i] > 0:
        return x[i] * 2.0
    return np.float64(-1.0)


def or_and_not_guard_both_ends(x, i):
    rises = i == 0 or x[i - 1] < x[i]
    falls = i == len(x) - 1 or not x[i + 1] >= x[i]
    if not (rises and falls):
        return -1
    return i


def or_and_return_an_operand(x, width, gain, boost):
    width = width or len(x)
    gain = gain and gain + boost
    return x[:width] * gain, width, gain


def chained_comparison_guards_index(x, i, low, high):
    if 0 <= i < len(x) and low < x[i] <= high:
        return 2
    if 0 <= i < len(x) > x[i]:
        return 1
    return 0


def early_returns_at_three_depths(x, limit):
    if x.size == 0:
        return x, 0
    if x.min() < 0:
        x = x - x.min()
        if x.max() > limit:
            if x.argmax() == 0:
                return x[1:], 1
            x = np.minimum(x, limit)
        x = x + 0.5
    return x * 2.0, 2


def variable_defined_and_used_under_same_condition(x, center):
    if center:
        offset = x.mean()
        x = x - offset
    y = np.tanh(x)
    if center:
        y = y + offset
    return y


def branches_of_different_length(x, target):
    if len(x) > target:
        y = x[:target]
    elif x.sum() > 0:
        y = np.concatenate([x, np.zeros(target - len(x))])
    else:
        y = x[x < 0]
    return y * len(y)


def none_defaults(x, weights=None, floor=None):
    if weights is None:
        weights = np.ones_like(x)
    score = (x * weights).sum() / weights.sum()
    if floor is not None and score < floor:
        return x + floor
    return x - score if score > 1.0 else x


def none_defaults_given_and_omitted(x, weights):
    if weights.any():
        return none_defaults(x, weights, floor=0.5)
    return none_defaults(x)


def membership_in_tuple_of_numbers(month, year, closed):
    if month in closed:
        return 0
    if month == 2:
        return 29 if year % 4 == 0 and (year % 100 != 0 or year % 400 == 0) else 28
    return 31 if month not in (4, 6, 9, 11) else 30


def truthiness_of_scalars_and_single_elements(counts, bias):
    code = 0
    if counts[0]:
        code += 1
    if counts[-1:] > 2:
        code += 2
    if not bias:
        code += 4
    if (counts > 0).all():
        code += 8
    return code


def branch_on_dict_argument(x, params):
    y = x @ params["w"]
    if params["use_bias"]:
        y = y + params["b"]
    if params["cap"] > 0 and y.max() > params["cap"]:
        return {"y": np.minimum(y, params["cap"]), "capped": True}
    return {"y": y, "capped": False}


def f32(values):
    return np.array(values, dtype=np.float32)


CASES = [
    (
        rescale_by_elif_chain,
        [
            (np.array([3.0, -8.0, 1.5]),),
            (np.array([250.0, -4.0]),),
            (np.array([0.1, -0.4, 0.2, 0.3]),),
            (np.zeros(5),),
        ],
    ),
    (
        clip_gradient_without_else,
        [
            (f32([[3, 4], [0, 12]]), 2.0),
            (f32([[0.1, 0.2, 0.3]]), 1.0),
            (np.zeros((0, 2), dtype=np.float32), 0.5),
        ],
    ),
    (
        nested_conditional_expressions,
        [
            (np.array([1, 2, 3]), False),
            (np.array([-5, 1, 0, 2]), True),
            (np.array([2, -2]), True),
        ],
    ),
    (conditional_expression_guards_division, [(7.5, 3), (2.0, 0), (-1.0, -4)]),
    (
        and_guards_index,
        [
            (np.array([1.0, 2.5, 3.0]), 1),
            (np.array([1.0, 2.0]), 2),
            (np.array([4.0, 1.0, 2.0, -3.0]), -1),
            (np.zeros(0), 0),
        ],
    ),
    (
        or_and_not_guard_both_ends,
        [
            (np.array([1, 5, 2, 0]), 1),
            (np.array([1, 2, 7]), 2),
            (np.array([3, 4]), 0),
            (np.array([9]), 0),
        ],
    ),
    (
        or_and_return_an_operand,
        [
            (np.arange(5.0), 3, 2.0, 0.5),
            (np.arange(4.0), 0, -1.5, 0.25),
            (np.arange(6.0), 2, 0.0, 9.0),
        ],
    ),
    (
        chained_comparison_guards_index,
        [
            (np.array([1, 5, 9]), 1, 2, 5),
            (np.array([1, 2, 9, 4]), 1, 2, 8),
            (np.array([1, 5]), 7, 0, 9),
            (np.array([3]), -4, 0, 9),
        ],
    ),
    (
        early_returns_at_three_depths,
        [
            (np.array([-1.0, 9.0, 2.0]), 4.0),
            (np.array([8.0, -2.0, 1.0, 0.5]), 3.0),
            (np.array([1.0, 2.0]), 4.0),
            (np.zeros(0), 1.0),
        ],
    ),
    (
        variable_defined_and_used_under_same_condition,
        [
            (np.array([0.5, 1.0]), False),
            (np.array([1.0, 2.0, 6.0]), True),
        ],
    ),
    (
        branches_of_different_length,
        [
            (np.arange(6.0), 4),
            (np.array([1.0, 2.0]), 5),
            (np.array([-3.0, 1.0, -2.0]), 3),
            (np.zeros(1), 2),
        ],
    ),
    (
        none_defaults,
        [
            (np.array([2.0, 4.0, 9.0]),),
            (np.array([0.2, -0.6]),),
        ],
    ),
    (
        none_defaults_given_and_omitted,
        [
            (np.array([2.0, 4.0, 9.0]), np.array([1.0, 0.0, 2.0])),
            (np.array([-2.0, 1.0]), np.array([3.0, 1.0])),
            (np.array([0.1, 0.2, 0.3, 0.4]), np.zeros(4)),
        ],
    ),
    (
        membership_in_tuple_of_numbers,
        [
            (2, 1900, (7, 8)),
            (8, 2024, (8, 12)),
            (9, 2023, (1, 2)),
            (2, 2000, (5, 6)),
        ],
    ),
    (
        truthiness_of_scalars_and_single_elements,
        [
            (np.array([1, 2, 3], dtype=np.int32), 0.5),
            (np.array([0, 1], dtype=np.int32), 0.0),
            (np.array([-2, 0, 0, 7], dtype=np.int32), -0.0),
        ],
    ),
    (
        branch_on_dict_argument,
        [
            (
                f32([1, 2]),
                {
                    "w": f32([[1, 0, 2], [0, 1, 3]]),
                    "b": f32([1, 1, 1]),
                    "use_bias": True,
                    "cap": 4.0,
                },
            ),
            (
                f32([1, 2, 3]),
                {"w": f32([[1], [2], [3]]), "b": f32([5]), "use_bias": False, "cap": 0.0},
            ),
            (f32([2]), {"w": f32([[1, -1]]), "b": f32([0.5, 0.25]), "use_bias": True, "cap": 10.0}),
        ],
    ),
]
