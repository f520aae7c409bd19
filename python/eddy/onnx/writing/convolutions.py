"""The three convolutions. onnxruntime has Conv and ConvTranspose only for float32 and up to three
spatial axes, so the rest are products with a matrix of all windows."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

import eddy.numpy as enp
from eddy.nn.windows import Axis, framed, last_axes, overlaid, padded, slid, with_sizes
from eddy.numpy.arguments import product
from eddy.numpy.shapes import permuted, reshaped
from eddy.onnx.writing.blocks import write_function
from eddy.onnx.writing.definitions import DEFINITIONS
from eddy.onnx.writing.graph import Graph, Site, Term, writes
from eddy.staging import Staged, emit


def _settings(widths: Sequence[Staged], rest: Sequence[Staged]) -> tuple[list[Axis], Staged, int]:
    """Return the axes, the sizes of the result and the groups, from what follows the arrays."""
    rank = len(widths)
    befores, sizes, (groups, *steps) = rest[:rank], rest[rank : 2 * rank], rest[2 * rank :]
    return list(map(Axis, widths, steps, steps[rank:], befores)), sizes, groups


def _framed(image: Staged, axes: Sequence[Axis], counts: Sequence[Staged]) -> Staged:
    """Pad or crop an image to exactly what so many windows cover."""
    exact = [
        axis._replace(after=axis.reach_of(count) - size - axis.before)
        for (axis, size), count in zip(with_sizes(axes, image), counts, strict=True)
    ]
    return framed(image, exact, 0)


def _columns(image: Staged, axes: Sequence[Axis], counts: Sequence[Staged], groups: int) -> Staged:
    windows = slid(_framed(image, axes, counts), axes)
    windows = permuted(windows, (0, 1, *last_axes(windows, len(axes)), *range(2, image.ndim)))
    depth = image.size_of(1) // groups * product(axis.width for axis in axes)
    return reshaped(windows, image.size_of(0), groups, depth, product(counts))


def _by_group(array: Staged, axis: int, groups: int) -> Staged:
    """Split an axis into groups, and join all those after it."""
    sizes = array.shape
    return reshaped(array, *sizes[:axis], groups, sizes[axis] // groups, product(sizes[axis + 1 :]))


def _frame(image: Staged, filters: Staged, *rest: Staged) -> Staged:
    return _framed(image, *_settings(filters.shape[2:], rest)[:2])


def _crop(whole: Staged, _: Staged, *rest: Staged) -> Staged:
    axes, sizes, _ = _settings(whole.shape[2:], rest)
    widths = (
        (-axis.before, wanted + axis.before - size)
        for (axis, size), wanted in zip(with_sizes(axes, whole), sizes, strict=True)
    )
    return padded(whole, dict(enumerate(widths, 2)))


def _features(image: Staged, filters: Staged, *rest: Staged) -> Staged:
    axes, counts, groups = _settings(filters.shape[2:], rest)
    sums = emit("matmul", _by_group(filters, 0, groups), _columns(image, axes, counts, groups))
    return reshaped(sums, image.size_of(0), filters.size_of(0), *counts)


def _image(filters: Staged, features: Staged, *rest: Staged) -> Staged:
    axes, _, groups = _settings(filters.shape[2:], rest)
    matrices = enp.matrix_transpose(_by_group(filters, 0, groups))
    blocks = emit("matmul", matrices, _by_group(features, 1, groups))
    sizes = features.size_of(0), groups * filters.size_of(1), product(filters.shape[2:])
    reaches = [axis.reach_of(count) for axis, count in with_sizes(axes, features)]
    unpadded = [axis._replace(before=0) for axis in axes]
    whole = overlaid(reshaped(blocks, *sizes, *features.shape[2:]), unpadded, reaches)
    return _crop(whole, features, *rest)


def _filters(image: Staged, features: Staged, *rest: Staged) -> Staged:
    axes, widths, groups = _settings(rest[image.ndim - 2 : 2 * image.ndim - 4], rest)
    columns = _columns(image, axes, features.shape[2:], groups)
    sums = emit("matmul", _by_group(features, 1, groups), enp.matrix_transpose(columns))
    return reshaped(enp.sum(sums, 0), features.size_of(1), image.size_of(1) // groups, *widths)


DEFINITIONS.update(
    convolution=_features, convolution_transposed=_image, convolution_filters=_filters
)


def _node(graph: Graph, site: Site, name: str) -> Callable[[Term, Term], Term] | None:
    rank, (groups, *steps) = site.rank - 2, site.attrs
    if site.dtype != np.float32 or rank > 3:
        return None
    attrs = {"group": groups, "strides": steps[:rank], "dilations": steps[rank:]}
    return lambda x, filters: graph.op(name, x, filters, dtype=None, rank=None, **attrs)


@writes("convolution")
def _convolution(graph: Graph, site: Site, *operands: Term) -> Term | None:
    node = _node(graph, site, "Conv")
    return node and node(write_function(graph, _frame, operands, site.attrs)[0], operands[1])


@writes("convolution_transposed")
def _transposed(graph: Graph, site: Site, filters: Term, *others: Term) -> Sequence[Term] | None:
    node = _node(graph, site, "ConvTranspose")
    return node and write_function(graph, _crop, [node(others[0], filters), *others], site.attrs)
