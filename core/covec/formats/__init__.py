"""Other tools' files, in and out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from covec.formats.exporting import export
    from covec.formats.importing import import_file

__all__ = ["export", "import_file"]


def __getattr__(name: str) -> Any:
    # Loaded on first use: the command line reads this package's names at every start.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "exporting" if name == "export" else "importing"
    return getattr(import_module(f"{__name__}.{module}"), name)
