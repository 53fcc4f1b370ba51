"""The settings of counting and of fitting, checked before any work starts."""

import math
import numbers
from dataclasses import dataclass, replace
from typing import Any

from covec.contract.errors import BadInputError

MAX_DIM = 2048
MAX_WINDOW = 1000


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _choice(settings: object, name: str, *choices: str | None) -> None:
    if (value := getattr(settings, name)) not in choices:
        listed = ", ".join(filter(None, choices))
        raise BadInputError(f"{flag(name)} must be one of {listed}, not {value!r}")


def checked_number(name: str, value: Any, kind: type, low: float, high: float = math.inf) -> Any:
    """`value` as a plain int or float, which a NumPy scalar is not to JSON."""
    family = numbers.Integral if kind is int else numbers.Real
    is_number = isinstance(value, family)
    if is_number and low <= value <= high and math.isfinite(value):
        return kind(value)
    noun = "a whole number" if kind is int else "a number"
    bounds = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
    raise BadInputError(f"{flag(name)} must be {noun} {bounds}, not {value!r}")


def _number(settings: object, name: str, kind: type, low: float, high: float = math.inf) -> None:
    value = getattr(settings, name)
    if value is not None or getattr(type(settings), name) is not None:
        object.__setattr__(settings, name, checked_number(name, value, kind, low, high))


@dataclass(frozen=True)
class Counting:
    window: int = 10
    min_count: int = 5
    max_vocab: int | None = None
    weighting: str = "harmonic"

    def __post_init__(self) -> None:
        _number(self, "window", int, 1, MAX_WINDOW)
        _number(self, "min_count", int, 1)
        _number(self, "max_vocab", int, 1)
        _choice(self, "weighting", "harmonic", "flat")


@dataclass(frozen=True)
class Fitting:
    """A setting left at None takes its objective's default in `resolved`."""

    dim: int = 100
    objective: str = "smoothed"
    x_max: float | None = None
    x0: float | None = None
    gamma: float | None = None
    ridge: float | None = None
    vectors: str | None = None
    subwords: float | None = None
    sweeps: int = 15
    tolerance: float = 0.005
    seed: int = 0

    def __post_init__(self) -> None:
        if isinstance(self.subwords, bool):
            object.__setattr__(self, "subwords", 1.0 if self.subwords else None)
        _choice(self, "objective", "smoothed", "imputed", "glove")
        _choice(self, "vectors", "word", "sum", None)
        _number(self, "dim", int, 1, MAX_DIM)
        _number(self, "x_max", float, 1e-6, 1e12)
        _number(self, "x0", float, 1e-12, 1e12)
        _number(self, "gamma", float, 0, 1)
        _number(self, "ridge", float, 0, 1e12)
        _number(self, "subwords", float, 0, 100)
        _number(self, "sweeps", int, 1)
        _number(self, "tolerance", float, 0, 1)
        _number(self, "seed", int, 0)
        takers = {"x_max": ("glove", "imputed"), "x0": ("imputed",), "gamma": ("smoothed",)}
        for name, objectives in takers.items():
            if getattr(self, name) is not None and self.objective not in objectives:
                raise BadInputError(
                    f"{flag(name)} has no effect on the {self.objective} objective; "
                    f"leave it out, or add --objective {objectives[0]}"
                )

    def resolved(self, smallest_count: float, total_count: float) -> "Fitting":
        # On fewer than about 150,000 tokens the full ridge would remove most dimensions.
        ridge = min(25.0, float(f"{0.03 * math.sqrt(total_count):.2g}"))
        defaults: dict[str, Any] = {
            "smoothed": {"gamma": 0.6, "ridge": ridge, "vectors": "word"},
            "imputed": {"x_max": 10.0, "ridge": 1.0, "vectors": "sum", "x0": smallest_count / 2},
            "glove": {"x_max": 10.0, "ridge": 1.0, "vectors": "sum"},
        }
        unset = {k: v for k, v in defaults[self.objective].items() if getattr(self, k) is None}
        return replace(self, **unset)
