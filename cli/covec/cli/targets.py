"""A query command's TARGET: a version in a store, or a model on a server."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from covec.cli.connection import connect
from covec.contract.errors import CovecError, SpaceMismatchError, UnknownWordError

if TYPE_CHECKING:
    from covec.client import Client
    from covec.model import Model


TARGET_HELP = "TARGET is STORE[@VERSION] or grpc://HOST:PORT[/NAME[@VERSION]]."


@contextlib.contextmanager
def answering(
    target: str, *, pinned: bool = False, **connection: Any
) -> Iterator["Model | Client"]:
    """Open a target. The error for an unknown word gains close spellings.

    With `pinned`, all answers are from one version, though a server may move on to the next.
    """
    with contextlib.ExitStack() as stack:
        model: Model | Client
        if target.startswith("grpc://"):
            model = stack.enter_context(connect(target, **connection))
            if pinned and "@" not in target:
                named = target if "/" in target.removeprefix("grpc://") else f"{target}/"
                version = model.lookup([]).version
                model = stack.enter_context(connect(f"{named}@{version}", **connection))
        else:
            model = _open_local(target, connection["expected_space"])
        try:
            yield model
        except UnknownWordError as error:
            with contextlib.suppress(CovecError):  # the miss matters more than the suggestions
                error.suggestions = tuple(model.suggest(error.word))
            raise


def _open_local(target: str, expected_space: str | None) -> "Model":
    from covec.model import Model

    model = Model.open(target)
    if expected_space and expected_space != model.space:
        raise SpaceMismatchError(
            f"version {model.version} is in space {model.space}, not {expected_space}; "
            "name a version in that space, or fetch your vectors again"
        )
    return model
