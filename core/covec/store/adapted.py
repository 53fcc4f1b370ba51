"""What a version records of being adapted to a domain, beside its vectors."""

from dataclasses import dataclass

from covec.io.listing import FoundFile
from covec.store.records import digest, from_json
from covec.store.tokens import KeptSource
from covec.store.versions import Version

PRIOR = "prior"  # the key of its `Adaptation` in the version's settings
ADAPTED_COUNTS = "adapted_counts"  # int64 (V,): occurrences in all the text that it was adapted to
ADAPTED_SOURCES = "adapted_sources"  # text: the `source_id` of each source of that text


@dataclass(frozen=True)
class Adaptation:
    weight: float  # --prior-weight
    spread: float  # of the vectors, before the first adaptation


def adaptation_of(version: Version) -> Adaptation | None:
    if ADAPTED_COUNTS not in version.arrays:
        return None
    return from_json(version.description.settings[PRIOR], Adaptation, f"version {version.number}")


def source_id(source: FoundFile | KeptSource) -> str:
    return digest([source.address, source.size, source.stamp])


def adapted_sources(version: Version) -> set[str]:
    is_adapted = ADAPTED_SOURCES in version.arrays
    return set(version.read(ADAPTED_SOURCES).tolist()) if is_adapted else set()
