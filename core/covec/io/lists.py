"""Lists of words, one a line, which may also be a vocabulary with a count after each word."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence

from covec.contract.errors import BadInputError
from covec.io.files import InputFile, open_file
from covec.settings.declaring import Location

_COUNTED = re.compile(r'(.*[^ \t,;])[ \t,;]+("?)[0-9]{1,18}(\.0+)?\2[,;]*')
_WHOLE_FLOAT = re.compile(r"(-?[0-9]+)\.0+")
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')

log = logging.getLogger(__name__)


def read_list(location: Location, of: str = "words") -> list[str]:
    """The distinct filled lines. Only a vocabulary can say what each means: see `resolve`."""
    with open_file(location) as file:
        lines = list_lines(file, of)
    if not any(lines):
        raise BadInputError(f"{file.name} holds no {of}; write one on each line")
    return list(dict.fromkeys(filter(None, lines)))


def list_lines(file: InputFile, of: str) -> list[str]:
    if file.format == "jsonl":
        from covec.io.json_rows import json_list

        return json_list(file)
    file.require_list(f"a list of {of}")
    return [line.strip(" \t") for line in file.lines()]


def unquoted(line: str) -> str:
    quoted = _QUOTED.fullmatch(line)
    return quoted[1].replace('""', '"') if quoted else line


def meanings(line: str) -> list[str]:
    """The words that a line may stand for, best first: itself, then without count and quotes."""
    words = [line]
    if counted := _COUNTED.fullmatch(line):
        words.append(counted[1])
    elif (bare := line.rstrip(",;")) not in ("", line):  # a spreadsheet's empty columns
        words.append(bare)
    if whole := _WHOLE_FLOAT.fullmatch(line):  # an id beside a null, as pandas writes it
        words.append(whole[1])
    if (bare := unquoted(words[-1])) != words[-1]:
        words.append(bare)
    return words


def resolve(
    lines: Sequence[str], find: Callable[[list[str]], Mapping[str, str]], option: str
) -> list[str]:
    """The keys that a list names. `find` gives the keys of those words that have one.

    Lines that name none are reported, under the name of the `option` that gave the list.
    """
    choices = [meanings(line) for line in lines]
    keys = find(list(dict.fromkeys(word for words in choices for word in words)))
    numbered = {line for line in lines if _COUNTED.fullmatch(line)}
    # Where most such lines are keys, as `phone 15` is, the numbers of the rest are no counts.
    has_counts = 2 * len(numbered & keys.keys()) < len(numbered)
    found, unknown, cut = [], [], []
    for line, words in zip(lines, choices, strict=True):
        allowed = words if has_counts or line not in numbered else words[:1]
        if (word := next((word for word in allowed if word in keys), None)) is None:
            unknown.append(line)
        else:
            found.append(keys[word])
            cut += [line] * (line in numbered and word != line)
    if cut and not numbered.issuperset(lines[1:]):  # the first line may be a header
        log.warning("%s: took the number for a count in %s", option, _some(cut))
    if unknown:
        log.warning("%s: found no word for %s", option, _some(unknown))
    return list(dict.fromkeys(found))


def _some(lines: list[str]) -> str:
    shown = ", ".join(repr(line[:40]) for line in lines[:3])
    return f"{shown} and {len(lines) - 3:,} more lines" if len(lines) > 3 else shown
