"""Named sets, such as the items in stock. They belong to the store, and apply to any version.

A set is one document, replaced whole, so a writer needs no lease and a reader never sees a part.
"""

import logging
import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from covec.contract.arguments import listed_keys
from covec.contract.errors import BadInputError, DamagedStoreError, NotFoundError
from covec.settings.declaring import Location
from covec.store.files import Store
from covec.store.records import digest
from covec.store.versions import now, parse_target

MAX_ITEMS = 10_000_000
MAX_NAME_LENGTH = 200

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NamedSet:
    name: str
    written: str
    items: list[str]  # as they were given: a later version may know more of them


def _key(name: str) -> str:
    is_text = isinstance(name, str) and name.isprintable() and name.strip()
    if not is_text or len(name) > MAX_NAME_LENGTH:
        raise BadInputError(f"a set's name is 1 to {MAX_NAME_LENGTH} printable characters")
    # A digest, so that no name is read as a path, or collides where file names ignore case.
    return f"sets/{digest(unicodedata.normalize('NFC', name))}.json"


def _no_such_set(name: str) -> NotFoundError:
    return NotFoundError(f"there is no set {name!r}; `covec sets` lists and writes them")


def _opened(location: Location) -> Store:
    store, number = parse_target(location)
    if number is not None:
        raise BadInputError("a set applies to every version; give the store without @VERSION")
    store.require()
    return store


def write_set(store: Location, name: str, items: Iterable[str | int]) -> NamedSet:
    """Create or replace a set. Open models and running servers follow."""
    key, distinct = _key(name), list(dict.fromkeys(listed_keys(items, "items")))
    if len(distinct) > MAX_ITEMS:
        raise BadInputError(f"a set holds at most {MAX_ITEMS:,} items, not {len(distinct):,}")
    _opened(store).replace(key, written := NamedSet(name, now(), distinct))
    return written


def remove_set(store: Location, name: str) -> None:
    stamp_of(opened := _opened(store), name)
    opened.delete(_key(name))


def list_sets(store: Location) -> list[NamedSet]:
    """A store's sets, by name."""
    opened, found = _opened(store), []
    for file in opened.names("sets"):
        try:
            found.append(opened.find(f"sets/{file}", NamedSet))
        except DamagedStoreError as error:
            log.warning("Skipping a set: %s", error)
    return sorted(filter(None, found), key=lambda each: each.name)


def read_set(store: Store, name: str) -> NamedSet:
    if found := store.find(_key(name), NamedSet):
        return found
    raise _no_such_set(name)


def stamp_of(store: Store, name: str) -> object:
    """A value that changes whenever a set is written, and is far cheaper to read than the set."""
    key = _key(name)
    with store.naming_failures("read", key):
        try:
            if store.is_local:
                status = os.stat(store.path(key))
                return status.st_ino, status.st_mtime_ns, status.st_size
            store.fs.invalidate_cache()
            return store.fs.ukey(store.path(key))
        except FileNotFoundError:
            raise _no_such_set(name) from None
