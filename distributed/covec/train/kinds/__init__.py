"""The kinds of corpus. Each has one module here, which says what a job does with it.

To add a kind, write a module with the functions of `Kind`, and add its name to the choices of
`Counting.kind`.
"""

import contextlib
import importlib
from typing import Any, Protocol, cast

from distributed import Client

from covec.contract.errors import BadInputError, NotFoundError
from covec.settings.declaring import Chosen, flag
from covec.settings.documents import Analysis, DocumentLayout, Judging, Removing
from covec.settings.training import Counting
from covec.store.counts import open_counts
from covec.store.files import Store
from covec.store.versions import Version, open_version
from covec.train.cluster.tasks import Runner
from covec.train.ingest.given import Corpus
from covec.train.request import Request


class Kind(Protocol):
    def request_of(self, command: str, store: Store, corpus: Corpus, chosen: Chosen) -> Request:
        """What `train`, `update`, `count`, `plan` or `phrases` asks for. It writes nothing."""

    def keep_stream(self, store: Store, client: Client, stream: Any, request: Request) -> Request:
        """Store what can be read only once, so that the job can be resumed without it."""

    def changes_nothing(self, store: Store, request: Request) -> bool:
        """Whether an update would only publish its parent again."""

    def run(self, runner: Runner, request: Request) -> Version | None:
        """The job's stages, up to the version that it publishes. A resumed job calls it again."""


def _load(name: str) -> Kind:
    """Only when it is needed, as each kind has libraries of its own that are slow to import."""
    return cast(Kind, importlib.import_module(f"{__name__}.{name}"))


def kind_of(request: Request) -> Kind:
    return _load(request.counting.kind)


def kind_asked(command: str, store: Store, corpus: Corpus, chosen: Chosen) -> Kind:
    """The one that the arguments name, or else that of what the job builds on."""
    kind = _kind_implied(command, store, corpus, chosen)
    of_documents = chosen.among(DocumentLayout, Analysis, Removing, Judging)
    if kind != "documents" and (names := [name for name in of_documents if chosen.values[name]]):
        fix = "the current version holds none" if command == "update" else "add --kind documents"
        raise BadInputError(f"{flag(names[0])} applies to documents; {fix}")
    return _load(kind)


def _kind_implied(command: str, store: Store, corpus: Corpus, chosen: Chosen) -> str:
    if "kind" in chosen.values:
        return Counting(kind=str(chosen.values["kind"])).kind
    with contextlib.suppress(NotFoundError):  # the request will say what is missing
        if command == "update":
            return open_version(store).counting.kind
        if not corpus.is_given and command != "plan" and (method := open_counts(store).method):
            return method.kind
    return "sequences" if "group_by" in chosen.values else "text"
