"""Removing old versions, and whatever no remaining version or unfinished job needs."""

import contextlib
import errno
import logging
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import replace
from typing import NamedTuple

from covec.contract.errors import BadInputError, DamagedStoreError, StoreError
from covec.store.counts import find_counts, latest_counts_id
from covec.store.files import Store
from covec.store.jobs import JobRecord, list_jobs
from covec.store.lease import holding_pointer, require_idle, writing
from covec.store.versions import (
    current_number,
    delete_version,
    find_version,
    folder_of,
    promoted_numbers,
)
from covec.train.request import Request, find_submission

log = logging.getLogger(__name__)


class Removal(NamedTuple):
    """What goes from a store."""

    versions: list[int]
    prefixes: list[str]  # of all other data

    @property
    def folders(self) -> set[str]:
        return {*map(folder_of, self.versions), *self.prefixes}

    def __or__(self, other: "Removal") -> "Removal":
        return Removal(
            sorted({*self.versions, *other.versions}),
            list(dict.fromkeys(self.prefixes + other.prefixes)),
        )


def _damage(store: Store, number: int) -> DamagedStoreError | None:
    try:
        if (version := find_version(store, number)) is None:
            return DamagedStoreError(f"{store}/{folder_of(number)}/manifest.json is missing")
        version.verify()
    except DamagedStoreError as error:
        return error
    return None


def _was_published(store: Store, number: int) -> bool:
    # A version that has lost its manifest must not pass for a draft.
    return "manifest.json" in store.names(folder_of(number)) or number in promoted_numbers(store)


def _kept_numbers(store: Store, keep: int, current: int | None) -> set[int]:
    """The current version, and all from the `keep`th newest sound one on."""
    if current is not None and (damage := _damage(store, current)):
        raise DamagedStoreError(
            f"{damage}; nothing was removed, as that is the current version: promote a sound one"
        )
    kept, sound = {current} if current else set(), 0
    for number in reversed(store.numbers("versions")):
        if sound < keep and _was_published(store, number):
            kept.add(number)  # the newest always stays, so that no number is ever used twice
            if number != current and (damage := _damage(store, number)):
                log.warning("%s; version %d stays, but does not count for --keep", damage, number)
            else:
                sound += 1
    return kept


def _resumable(store: Store, current: int | None) -> list[JobRecord]:
    """The unfinished jobs that are newer than the current version's job."""
    found = []
    for record in reversed(list_jobs(store)):
        status = record.status()
        if status.is_resumable:
            found.append(record)
        if current is not None and status.version == current:
            break
    return found


def _request(record: JobRecord) -> Request:
    with contextlib.suppress(DamagedStoreError):  # such a job needs nothing any more
        if submission := find_submission(record):
            return submission.request
    return Request()


def _counts_ids(store: Store, numbers: Iterable[int]) -> set[str | None]:
    found = set()
    for number in numbers:
        with contextlib.suppress(DamagedStoreError):  # which was reported, if the version stays
            if version := find_version(store, number):
                found.add(version.description.counts)
    return found


def _unused(store: Store, kept: set[int], tokens: bool, resumable: list[JobRecord]) -> list[str]:
    def all_but(prefix: str, used: Set[str | None]) -> list[str]:
        return [f"{prefix}/{name}" for name in store.names(prefix) if name not in used]

    unused = all_but("indexes", {f"{number:08}" for number in kept})
    counts_ids = {latest_counts_id(store), *_counts_ids(store, kept)}
    if resumable:
        # Data that belongs to no version may be a job's unfinished work, so it stays.
        log.info("Keeping all tokens and scratch data, as job %s can be resumed", resumable[0].id)
        for job in resumable:
            counts_ids |= {_request(job).counts, job.status().counts}
        outdated = _counts_ids(store, store.numbers("versions")) - counts_ids
        return unused + [f"counts/{name}" for name in store.names("counts") if name in outdated]
    counted = filter(None, (find_counts(store, name) for name in counts_ids if name))
    sources = (source for counts in counted for source in (*counts.sources, *counts.lines))
    texts = set() if tokens else {source.id for source in sources}
    unused += all_but("scratch", set()) + all_but("counts", {"latest", *counts_ids})
    return unused + all_but("tokens", texts)


def _plan(store: Store, keep: int, tokens: bool) -> Removal:
    current = current_number(store)
    kept = _kept_numbers(store, keep, current)
    resumable = [] if tokens else _resumable(store, current)
    for job in resumable:
        for number in filter(None, {_request(job).parent, job.status().version} - kept):
            log.info("Keeping version %d, which job %s needs to resume", number, job.id)
            kept.add(number)
    numbers = [number for number in store.numbers("versions") if number not in kept]
    return Removal(numbers, _unused(store, kept, tokens, resumable))


def _record_loss(record: JobRecord, going: set[str]) -> None:
    """Record what an unfinished job is about to lose: its progress, or also what it starts from."""
    status, request = record.status(), _request(record)
    needs = [folder_of(request.parent or 0), f"counts/{request.counts}"]
    needs += [f"tokens/{source.id}" for source in request.kept]
    if lost := next((need for need in needs if need in going), None):
        log.warning("Job %s can no longer be resumed", record.id)
        error = f"job {record.id} cannot be resumed, as `covec prune` removed {lost}; "
        error += "submit it as a new job"
        failed = replace(status, state="failed", error=error, exit_status=BadInputError.exit_status)
        record.save(replace(failed, abandoned=True))
    elif record.scratch in going:
        record.save(replace(status, stage=None, done=0, total=0))


def _delete_prefix(store: Store, prefix: str) -> None:
    store.delete(f"{prefix}/manifest.json")  # first, so that a partly removed one is never reused
    store.delete(prefix)


def _remove(store: Store, removal: Removal, check: Callable[[], None]) -> None:
    """`check` raises if another writer may have come."""
    for number in removal.versions:
        check()
        if number != current_number(store):  # the first release's `promote` took no lease
            delete_version(store, number)
    for prefix in removal.prefixes:
        check()
        _delete_prefix(store, prefix)


def _prune_under_leases(store: Store, keep: int, tokens: bool, gone: Removal) -> Removal | None:
    """All that has gone by the end, or None if the disk has no room for the leases and records."""
    try:
        with writing(store, "prune") as writer, holding_pointer(store, "prune") as pointer:

            def require_leases() -> None:
                writer.require()
                pointer.require()

            removal = _plan(store, keep, tokens)
            require_leases()
            for job in list_jobs(store):
                if job.status().is_resumable:
                    _record_loss(job, (gone | removal).folders)
            _remove(store, removal, require_leases)
            return gone | removal
    except StoreError as error:
        if getattr(error.__cause__, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            return None
        raise


def _one_by_one(removal: Removal) -> Iterator[Removal]:
    """Versions come last, as they alone cannot be made again."""
    yield from (Removal([], [prefix]) for prefix in removal.prefixes)
    yield from (Removal([number], []) for number in removal.versions)


def prune(store: Store, keep: int, *, tokens: bool, dry_run: bool) -> Removal:
    """Keep the `keep` newest versions and the current one, and remove what none of them needs."""
    if keep < 1:
        raise BadInputError(f"--keep must be at least 1, not {keep}")
    store.require()
    if dry_run:
        return _plan(store, keep, tokens)
    gone = Removal([], [])
    if (removed := _prune_under_leases(store, keep, tokens, gone)) is not None:
        return removed

    # The disk is full, so no other writer can claim a lease either. Remove only as much without
    # the leases as makes room for them, and then plan again under them.
    require_idle(store)
    for part in _one_by_one(_plan(store, keep, tokens)):
        _remove(store, part, lambda: require_idle(store))
        gone |= part
        if (removed := _prune_under_leases(store, keep, tokens, gone)) is not None:
            return removed
    log.warning("The disk of %s is still full; lower --keep, or remove other files", store)
    return gone
