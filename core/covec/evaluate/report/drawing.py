"""Pixel coordinates for the report's figures; the template turns them into SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covec.evaluate.statistics import Floats

_LABEL_LENGTH = 22  # characters; the whole word is in the tooltip
_LETTER_WIDTH, _LINE_HEIGHT = 7.0, 13  # of the 12-pixel labels
_MARGINS = 130, 48  # pixels left for labels, across and down
_DIGIT_WIDTH = 11  # of an axis's labels, in the widest font and size that the pages use
_STRESS_STEPS = 200


@dataclass(frozen=True)
class Curve:
    points: list[tuple[float, float, int, float]]  # x, y, step, value
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    width: int = 460
    height: int = 250
    left: int = 58
    bottom: int = 208


class Label(NamedTuple):
    word: str
    x: float  # of the point
    y: float
    text: str
    text_x: float
    text_y: float
    anchor: str  # the end of the text that is at text_x: the nearer to the point


def _round_step(span: float) -> float:
    """1, 2 or 5 times a power of ten, so that about five steps cover the span."""
    power = 10.0 ** math.floor(math.log10(span / 5))
    return next(step for step in (power, 2 * power, 5 * power, 10 * power) if 5 * step >= span)


def _tick_text(value: float, largest: float) -> str:
    for scale, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if largest >= 2 * scale and value:
            return f"{value / scale:g}{suffix}"
    return f"{value:g}"


def curve(values: Sequence[float], *, from_zero: bool = False) -> Curve:
    """Values against their places, counted from 1."""
    frame = Curve([], [], [])
    low, high = 0 if from_zero else min(values), max(values)
    step = _round_step(max(high - low or 0.1 * abs(high), 1e-4 * abs(high), 1e-9))
    first = math.floor(low / step)
    last = max(math.ceil(high / step), first + 1)
    labels = {tick * step: _tick_text(tick * step, high) for tick in range(first, last + 1)}
    left = max(frame.left, 10 + _DIGIT_WIDTH * max(map(len, labels.values())))

    def x(place: int) -> float:
        span = frame.width - left - 28
        return left + 12 + span * (place - 1) / max(1, len(values) - 1)

    def y(value: float) -> float:
        return frame.bottom - (frame.bottom - 12) * (value / step - first) / (last - first)

    every = max(1, int(_round_step(len(values) / 2)))
    return Curve(
        [(x(place), y(value), place, value) for place, value in enumerate(values, 1)],
        [(x(place), str(place)) for place in sorted({1, *range(every, len(values) + 1, every)})],
        [(y(value), text) for value, text in labels.items()],
        left=left,
    )


def leading_plane(vectors: Floats) -> Floats:
    """The points' coordinates on their first two principal axes."""
    left, sigma, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    plane = (left * sigma)[:, :2]
    return np.pad(plane, ((0, 0), (0, 2 - plane.shape[1])))


def cosine_map(unit_vectors: Floats) -> Floats:
    """Points whose distances best match 1 − cosine (stress majorisation).

    A projection alone would stack each cluster of neighbours on one spot.
    """
    wanted = 1 - unit_vectors @ unit_vectors.T
    points = leading_plane(unit_vectors)
    for _ in range(_STRESS_STEPS):
        offsets = points[:, None] - points
        stretch = wanted / np.maximum(np.linalg.norm(offsets, axis=2), 1e-9)
        points = (stretch[:, :, None] * offsets).mean(axis=1)
    return leading_plane(points)


def _overlap(box: Floats, boxes: list[Floats]) -> float:
    others = np.array(boxes)
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    return float(sides.clip(0).prod(axis=1).sum())


def labelled(
    words: Sequence[str],
    points: Floats,
    frame: tuple[int, int],
    arrows: Sequence[tuple[str, str]] = (),
) -> list[Label]:
    """Points scaled into a frame, each with its label where that hides the least."""
    size = np.array(frame)
    low, high = points.min(axis=0), points.max(axis=0)
    scale = (size - _MARGINS) / np.maximum(high - low, 1e-9)
    # A map's distances need one scale, while parallel arrows stay parallel under any two.
    scale = np.minimum(scale, scale.min() * (2 if arrows else 1))
    pixels = (points - (low + high) / 2) * scale + size / 2
    taken = [np.concatenate([pixel - 5, pixel + 5]) for pixel in pixels]
    for head, tail in arrows:
        shaft = np.linspace(pixels[words.index(head)], pixels[words.index(tail)], 12)
        taken += [np.concatenate([pixel - 1.5, pixel + 1.5]) for pixel in shaft]
    labels = []
    for word, pixel in zip(words, pixels, strict=True):
        text = word if len(word) <= _LABEL_LENGTH else word[: _LABEL_LENGTH - 1] + "…"
        half = np.array([_LETTER_WIDTH * len(text), _LINE_HEIGHT]) / 2
        ways = ((1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (1, 1), (-1, -1), (-1, 1))
        middles = (pixel + way * (half + gap) for gap in (8, 15) for way in np.array(ways))
        inside = (middle.clip(half, size - half) for middle in middles)
        boxes = [np.concatenate([middle - half, middle + half]) for middle in inside]
        box = min(boxes, key=lambda box: _overlap(box, taken))
        taken.append(box)
        (x, y), (left, top, right, bottom) = pixel, box
        anchor = "start" if left > x else "end" if right < x else "middle"
        text_x = {"start": left, "end": right, "middle": (left + right) / 2}[anchor]
        labels.append(Label(word, x, y, text, text_x, (top + bottom) / 2, anchor))
    return labels
