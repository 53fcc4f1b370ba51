"""Ways to say what a list of strings is, where it could be paths or sentences."""

from collections.abc import Iterable
from dataclasses import dataclass

from covec.settings.declaring import Locations


@dataclass(frozen=True)
class Files:
    """Paths, folders, globs or URLs, whatever they look like."""

    names: Locations


@dataclass(frozen=True)
class Texts:
    """Texts or token lists, whatever they look like."""

    rows: Iterable[object]
