"""The tasks that the server gives a worker process, and their results."""

import msgspec

from covec.evaluate.sequences import SequenceSet


class MapTask(msgspec.Struct, tag=True):
    store: str
    version: int


class ComparisonTask(msgspec.Struct, tag=True):
    store: str
    old: int
    new: int
    tests: list[SequenceSet]  # or other test sets, which have fewer keys


Task = MapTask | ComparisonTask


class TaskResult(msgspec.Struct):
    result: object = None
    status: str | None = None  # the name of a failure's Status
    text: str = ""
