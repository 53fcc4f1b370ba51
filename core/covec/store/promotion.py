"""Making a version current."""

import logging

from covec.contract.errors import DamagedStoreError
from covec.store.versions import Version, current_number, find_version, point_to

log = logging.getLogger(__name__)


def promote(version: Version) -> None:
    """Point the store at a version, and say so if that changes the coordinate space."""
    try:
        number = current_number(version.store)
        if number == version.number:
            return
        replaced = None if number is None else find_version(version.store, number)
    except DamagedStoreError:
        replaced = None  # moving off a damaged version or pointer is the way to recover
    point_to(version)
    if replaced and replaced.description.space != version.description.space:
        log.warning(
            "version %d is in a new space, %s: vectors taken from version %d do not apply to it",
            version.number,
            version.description.space,
            replaced.number,
        )
