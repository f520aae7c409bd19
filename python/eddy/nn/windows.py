"""Sliding windows: their geometry along each axis, padding, and views of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import eddy.numpy as enp
from eddy.numpy.arguments import either, is_exactly, least, most, require
from eddy.numpy.indexing import unravelled
from eddy.numpy.shapes import sliced
from eddy.staging import Integer, Staged, emit, loop


class Axis(NamedTuple):
    """How windows move along one axis. A negative padding crops."""

    width: Staged
    stride: int = 1
    dilation: int = 1
    before: Staged = 0
    after: Staged = 0
    overhang: Staged = 0  # how far the last window reaches past the padding

    @property
    def span(self) -> Staged:
        return (self.width - 1) * self.dilation + 1

    def windows_in(self, size: Staged) -> Integer:
        growth = self.before + self.after + self.overhang - self.span + 1
        fits = size + growth > 0
        require(fits, ValueError, "a window of {} does not fit an axis of size {}", self.span, size)
        if self.stride == 1:  # the very same size lets the passes see that two shapes are equal
            return size if is_exactly(growth, 0) else size + growth
        return (size + (growth - 1)) // self.stride + 1

    def reach_of(self, count: Staged) -> Staged:
        """Return the size, with its padding, that this many windows cover."""
        return (count - 1) * self.stride + self.span

    def padded_by(self, padding: Staged, *, odd_first: bool = False) -> Axis:
        """Share a padding between the two ends."""
        before = padding - padding // 2 if odd_first else padding // 2
        return self._replace(before=before, after=padding - before)

    def same(self, size: Staged, *, odd_first: bool = False) -> Axis:
        """Pad so that a window starts at every stride."""
        if self.stride == 1:
            return self.padded_by(self.span - 1, odd_first=odd_first)
        reach = self.reach_of((size - 1) // self.stride + 1)
        return self.padded_by(most(reach - size, 0), odd_first=odd_first)

    def rounded_up(self, size: Staged, *, starts_inside: bool) -> Axis:
        """Add a last window that overhangs. With `starts_inside`, none starts behind the image."""
        room = size + self.before + self.after - self.span
        last = -(-room // self.stride) * self.stride
        if not starts_inside:
            return self._replace(overhang=last - room)
        is_past = last >= size + self.before
        return self._replace(
            overhang=either(is_past, 0, last - room),
            after=either(is_past & (last == room), self.after - 1, self.after),
        )


def window_axes(
    widths: Sequence[Staged],
    strides: Sequence[int] | None = None,
    dilations: Sequence[int] | None = None,
    pads: Sequence[Staged] | None = None,
) -> list[Axis]:
    """`pads` has the padding before each axis, and then that after each."""
    count = len(widths)
    strides, dilations = strides or [1] * count, dilations or [1] * count
    pads = pads or [0] * 2 * count
    fits = 2 * len(strides) == 2 * len(dilations) == len(pads) == 2 * count
    require(fits, ValueError, "its attributes do not fit the number of spatial axes")
    require(min(*strides, *dilations) > 0, ValueError, "strides and dilations must be positive")
    return list(map(Axis, widths, strides, dilations, pads, pads[count:]))


def with_sizes(axes: Sequence[Axis], x: Staged) -> Iterable[tuple[Axis, Staged]]:
    require(x.ndim == len(axes) + 2, ValueError, "the input and the kernel differ in rank")
    return zip(axes, x.shape[2:], strict=True)


def padded(x: Staged, widths: dict[int, tuple[Staged, Staged]], **options: Staged) -> Staged:
    """As np.pad, for some axes. A negative width crops, also into the other end's padding."""
    added = [(0, 0)] * x.ndim
    for axis, (before, after) in widths.items():
        if ((before < 0) | (after < 0)) is not False:
            size = x.size_of(axis)
            x = sliced(x, axis, most(-before, 0), most(size - most(-after, 0), 0))
            before, after = before + least(size + after, 0), after + least(size + before, 0)
        added[axis] = most(before, 0), most(after, 0)
    is_idle = all(type(width) is int and not width for pair in added for width in pair)
    return x if is_idle else enp.pad(x, added, **options)


def framed(x: Staged, axes: Sequence[Axis], value: Staged) -> Staged:
    """Return an image with all the padding that its windows reach."""
    widths = {2 + i: (axis.before, axis.after + axis.overhang) for i, axis in enumerate(axes)}
    return padded(x, widths, constant_values=value)


def slid(x: Staged, axes: Sequence[Axis]) -> Staged:
    """Return a view of a framed image that has positions for the spatial axes, and then the axes of
    a window."""
    for position, axis in enumerate(axes, 2):
        x = emit("window", x, axis.span, attrs=(position,))
        x = sliced(x, position, step=axis.stride if axis.stride > 1 else None)
        x = sliced(x, x.ndim - 1, step=axis.dilation if axis.dilation > 1 else None)
    return x


def tap(x: Staged, position: int, axis: Axis, number: Staged, count: Staged) -> Staged:
    """Return the view that has one element of each of `count` windows along an axis."""
    start = number * axis.dilation
    return sliced(x, position, start, start + (count - 1) * axis.stride + 1, axis.stride)


def overlaid(blocks: Staged, axes: Sequence[Axis], sizes: Sequence[Staged]) -> Staged:
    """Add up windows, given as (sample, channel, place in the window, positions...), in a frame of
    these sizes, and remove its padding."""
    image = enp.zeros((*blocks.shape[:2], *sizes), blocks.dtype)

    def add(place: Staged) -> None:
        view, numbers = image, unravelled(place, [axis.width for axis in axes])
        for i, (axis, number) in enumerate(zip(axes, numbers, strict=True)):
            view = tap(view, 2 + i, axis, number, blocks.size_of(3 + i))
        emit("store", view, view + blocks[:, :, place])

    loop(add, count=blocks.size_of(2))
    return padded(image, {2 + i: (-axis.before, -axis.after) for i, axis in enumerate(axes)})


def last_axes(x: Staged, count: int) -> tuple[int, ...]:
    return tuple(range(x.ndim - count, x.ndim))
