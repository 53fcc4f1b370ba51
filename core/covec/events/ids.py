"""A column of groups or items as text, and the hashes by which events are ordered."""

import shlex
import uuid
from collections.abc import Iterator
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from covec.events.cells import (
    Integers,
    matching,
    may_hold,
    naming_cells,
    refuse,
    trimmed_text,
    values_of,
)
from covec.io.batches import NULL_SPELLINGS, Batch, is_among
from covec.io.nested import decoded
from covec.io.notices import notify

_INTEGER = r"-?(?:0|[1-9]\d*)"
_WHOLE_FLOAT = rf"{_INTEGER}\.0+"
# As Python, R and Java write a float, and a decimal's zero.
_SCIENTIFIC = r"-?\d(?:\.\d+)?e\+\d\d|-?\d\.\d+E\d\d?|-?\d(?:\.\d+)?E\+(?:0\d|10)|0E-\d\d?"
# A spreadsheet shows 12 digits or more so, and printf's %g keeps six. R's 1e+12 is exact.
_ROUNDED = r"-?\d(?:(?:[.,]\d+)?E|[.,]\d{1,5}e)\+0?(?:1[1-9]|[2-9]\d)"
_NOT_A_NUMBER = ["nan", "NaN"]
_PLACEHOLDERS = [
    *NULL_SPELLINGS,
    *("anonymous", "Anonymous", "guest", "Guest", "unknown", "Unknown", "UNKNOWN", "-1"),
    *("ANONYMOUS", "GUEST", "NONE", "NIL", "N.A.", "(none)", "(empty)", "(blank)", "-", "?"),
    *("#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "inf", "Infinity", "Total"),
    str(uuid.UUID(int=0)),
]
_PLACEHOLDER_BYTES = b"NnouU#-?("  # each placeholder has one of these
_AS_TEXT = "export the column again as text"
# Ids that are kept as written, with a notice: bytes of which each has one, a pattern, the problem.
_SUSPECT_IDS = (
    (b"+", _ROUNDED, f"which a spreadsheet has rounded, so different ids have merged; {_AS_TEXT}"),
    (b",", r"\d{1,3}(?:,\d{3})+", f"which differ from the numbers without commas; {_AS_TEXT}"),
    (
        b",;| ",
        r"[A-Z]?\d+(?:(?:[;| ]|, )[A-Z]?\d+){2,}|\d+,(?:\d{1,2}|\d{4,})(?:,\d+)+",
        "each of which is read as one id; if they are lists, write them as in [10, 20]",
    ),
    (b"\xef", "[\uff10-\uff19]+", f"whose full-width digits differ from 0 to 9; {_AS_TEXT}"),
    (
        b"[{",
        r"""\[.*[,{].*\]|\{["'].*\}""",
        "which look like lists or objects; write those as JSON Lines, and name a field as in a.b",
    ),
)
_LOST_DIGITS = (
    "is a float too large to have kept all its digits; "
    "export the column again as text or as integers"
)


class IdColumn:
    """Reads the batches of one column of one file.

    A null turns a column of integers into floats in pandas, which then writes 12 as 12.0, and
    databases write 12.000000000. Text is taken for that only among whole numbers, so that 7.0
    beside 007 or 7.5 stays itself.
    """

    def __init__(self) -> None:
        self.was_floats: bool | None = None  # None until an id with a point or exponent is seen
        self._reported: set[str] = set()

    def of(self, batch: Batch, column: int, place: str = "") -> pa.Array:
        """As `read`, with errors that name the row, and notices of ids that seem to be none.

        `place` stands for the row in notices, where finding its line would be slow.
        """
        with naming_cells(batch, column, range(len(batch))):
            ids = self.read(batch.array(column))
        for kind, value, text in _notices(ids, batch.names[column]):
            if kind not in self._reported:
                self._reported.add(kind)
                notify(place or batch.place(pc.index(ids, value).as_py()), text)
        return ids

    def read(self, column: pa.Array) -> pa.Array:
        """The ids as text, with null for an empty cell."""
        column = decoded(column)
        if pa.types.is_floating(column.type):
            return _from_floats(column)
        if column.type == pa.uuid():
            spelled = [each and str(uuid.UUID(bytes=each)) for each in column.storage.to_pylist()]
            return pa.array(spelled, pa.string())
        ids = trimmed_text(column, "an id")
        if pa.types.is_decimal(column.type):
            return pc.replace_substring_regex(ids, r"(\.\d*[1-9])0+$|\.0+$|^(0)E-\d+$", r"\1\2")
        if self.was_floats is None and may_hold(ids, b".+"):
            is_float = matching(ids, f"{_WHOLE_FLOAT}|{_SCIENTIFIC}")
            is_empty = values_of(pc.or_(ids.is_null(), is_among(ids, _PLACEHOLDERS)))
            is_other = ~(is_float | is_empty | matching(ids, f"{_INTEGER}|{_ROUNDED}"))
            self.was_floats = False if is_other.any() else bool(is_float.any()) or None
        return _from_float_text(ids) if self.was_floats else ids


def _notices(ids: pa.Array, name: str) -> Iterator[tuple[str, str, str]]:
    """For each kind of suspect id: a key for the kind, its first id, and what to tell the user."""
    if may_hold(ids, _PLACEHOLDER_BYTES) and (found := is_among(ids, _PLACEHOLDERS)).true_count:
        for value in pc.unique(ids.filter(found)).to_pylist():
            problem = f"{value!r} in column {name!r} is read as an id, which all such rows share"
            yield value, value, f"{problem}; if it means none, give --null {shlex.quote(value)}"
    for byte, pattern, problem in _SUSPECT_IDS:
        if may_hold(ids, byte) and len(found := ids.filter(matching(ids, pattern))):
            value = found[0].as_py()
            yield pattern, value, f"column {name!r} has ids such as {value[:60]!r}, {problem}"


def _from_float_text(ids: pa.Array) -> pa.Array:
    ids = pc.if_else(is_among(ids, _NOT_A_NUMBER), None, ids)
    if (is_scientific := matching(ids, _SCIENTIFIC)).any():
        is_scientific &= ~matching(ids, _ROUNDED)
    if is_scientific.any():
        numbers = [Decimal(each) for each in ids.filter(is_scientific).to_pylist()]
        is_large = np.zeros(len(ids), bool)
        is_large[is_scientific] = [abs(number) >= 2**53 for number in numbers]
        refuse(is_large, _LOST_DIGITS)
        ids = pc.replace_with_mask(ids, is_scientific, pa.array([f"{each:f}" for each in numbers]))
    return pc.replace_substring_regex(ids, rf"^({_INTEGER})\.0+$", r"\1")


def _from_floats(column: pa.Array) -> pa.Array:
    values = column.to_numpy(zero_copy_only=False)  # with NaN for null
    refuse(np.abs(values) >= 2.0 ** (np.finfo(values.dtype).nmant + 1), _LOST_DIGITS)
    is_whole = values == np.floor(values)
    ids = pa.array(np.where(is_whole, values, 0).astype(np.int64), mask=~is_whole).cast(pa.string())
    if (is_whole | np.isnan(values)).all():
        return ids
    return pc.coalesce(ids, pa.array(values, from_pandas=True).cast(pa.string()))


def hashes(ids: pa.Array) -> Integers:
    """64 bits for each id, the same on every machine."""
    encoded = values_of(ids.cast(pa.binary()))
    return np.fromiter(map(xxhash.xxh3_64_intdigest, encoded), np.uint64, len(ids)).view(np.int64)
