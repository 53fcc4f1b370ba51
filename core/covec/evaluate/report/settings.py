"""A version's settings as text for people."""

from collections.abc import Mapping
from typing import Any

UNSET = "unset"


def _shown(value: Any, digits: int) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name} {_shown(each, digits)}" for name, each in value.items()) or UNSET
    if isinstance(value, list | tuple):
        return ", ".join(_shown(each, digits) for each in value) or UNSET
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{float(f'{value:.{digits}g}'):g}"  # twice, or 1000 would be 1e+03
    return UNSET if value is None else str(value)


def shown_settings(settings: Mapping[str, Any], digits: int = 6) -> dict[str, str]:
    """Each value, rounded to so many significant digits. A group's go by `group.name`."""
    shown: dict[str, str] = {}
    for name, value in settings.items():
        if isinstance(value, Mapping):
            shown |= {f"{name}.{own}": text for own, text in shown_settings(value, digits).items()}
        else:
            shown[name] = _shown(value, digits)
    return shown
