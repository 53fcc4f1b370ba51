"""Which model each file of `--labels` belongs to. An id means nothing outside its own model."""

import logging
import os
import re
from collections.abc import Mapping, Sequence

from covec.contract.errors import BadInputError, CovecError
from covec.evaluate.review import kind_of
from covec.formats.labels import read_labels
from covec.server.settings import Source
from covec.settings.declaring import Location, locations
from covec.settings.reading import Layout
from covec.store.versions import Version, open_version

log = logging.getLogger(__name__)


def version_of(source: Source) -> Version | None:
    try:
        return open_version(source.store, source.number)
    except CovecError:  # the server may be waiting for one
        return None


def _owners_of_unnamed(sources: Mapping[str, Source]) -> list[str]:
    """The models of the only store, or else of the only store of items."""
    candidates = list(sources.values())
    if len({source.store.url for source in candidates}) > 1:
        versions = zip(candidates, map(version_of, candidates), strict=True)
        candidates = [each for each, found in versions if found and kind_of(found) == "sequences"]
    if len({source.store.url for source in candidates}) == 1:
        return [source.name for source in candidates]
    log.warning("--labels is not used, as it does not name its model; give it as NAME=FILE")
    return []


def read_model_labels(
    given: Location | Sequence[Location] | None, sources: Mapping[str, Source], layout: Layout
) -> dict[str, dict[str, str]]:
    """Each model's titles by id, from arguments of the form `[NAME=]FILE`."""
    labels: dict[str, dict[str, str]] = {}
    for argument in map(os.fspath, locations(given or ())):
        name, _, path = argument.partition("=")
        if path and name in sources:
            owners = [name]
        elif path and re.fullmatch(r"[\w.-]+", name) and not os.path.exists(argument):
            raise BadInputError(f"--labels names {name!r}; the models are {', '.join(sources)}")
        else:
            owners, path = _owners_of_unnamed(sources), argument
        if repeated := labels.keys() & owners:
            raise BadInputError(f"--labels gives two files for {min(repeated)}; give one NAME=FILE")
        labels |= dict.fromkeys(owners, read_labels(path, layout))
    return {name: labels.get(name, {}) for name in sources}
