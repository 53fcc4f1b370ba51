"""How the user's files are to be read."""

import codecs
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from covec.contract.errors import BadInputError
from covec.settings.corpus_formats import FORMAT_BY_NAME
from covec.settings.declaring import Chosen, Settings, flag, setting

QUOTINGS = ("standard", "none", "backslash")
SPACE = "space"  # the delimiter that stands for any run of spaces and tabs

_DELIMITER_NAMES = {
    "\\t": "\t",
    "tab": "\t",
    " ": SPACE,
    "\\s+": SPACE,
    "\\x01": "\x01",
    "\\001": "\x01",
}


def _texts(name: str, given: object) -> tuple[str, ...]:
    """One value or several. Python may give a number, which stands for its digits."""
    values = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    values = [] if given is None else list(values)
    if any(type(value) is bool or not isinstance(value, str | int) for value in values):
        raise BadInputError(f"{flag(name)} takes text, or a list of texts, not {given!r}")
    return tuple(map(str, values))


@dataclass(frozen=True, kw_only=True)
class TableOptions(Settings):
    """How a table is read, wherever one is: a corpus, a log, a catalogue, a test set or labels."""

    quoting: str | None = setting(
        None,
        'How CSV and TSV files write a " within a field: doubled, as it is, or after a backslash.',
        choices=QUOTINGS,
        usually="standard",
        is_added=True,
    )
    header: str | Sequence[str] | None = setting(
        None,
        "Names for the columns of a file that has no header. "
        "A column may also be given by its number, from 1.",
        metavar="A,B,...",
        is_added=True,
    )
    delimiter: str | None = setting(
        None,
        "What separates columns, such as :: or tab. `space` is any run of white space.",
        metavar="TEXT",
        usually="a comma, semicolon, tab or |",
        is_added=True,
    )
    null: str | int | Sequence[str | int] = setting(
        (),
        "A value that means an empty cell, such as NA. Repeatable.",
        metavar="VALUE",
        is_added=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        given = self.header.split(",") if isinstance(self.header, str) else self.header
        names = tuple(name.strip() for name in _texts("header", given))
        named = list(filter(None, names))  # a column that is not needed may go without
        if given is not None and (not named or len(set(named)) < len(named)):
            raise BadInputError(
                f"--header takes a different name for each column, as in user,item,time, "
                f"not {self.header!r}"
            )
        delimiter = self.delimiter
        if delimiter is not None:
            if not isinstance(delimiter, str) or not delimiter or set(delimiter) & set('"\r\n'):
                raise BadInputError(
                    f"--delimiter takes text without quotes or line ends, not {delimiter!r}"
                )
            object.__setattr__(self, "delimiter", _DELIMITER_NAMES.get(delimiter, delimiter))
        object.__setattr__(self, "header", names or None)
        object.__setattr__(self, "null", tuple(each.strip() for each in _texts("null", self.null)))

    @property
    def null_values(self) -> tuple[str, ...]:
        return _texts("null", self.null)


@dataclass(frozen=True, kw_only=True)
class Layout(TableOptions):
    """How test sets are laid out."""

    columns: str | Sequence[str | int] | None = setting(
        None,
        "A test set's columns, by name or by number from 1: three for rated pairs, "
        "four for analogies, or two for a relation or groups.",
        metavar="A,B,RATING",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        names = self.column_names
        if self.columns is not None and not (2 <= len(names) <= 4 and all(names)):
            raise BadInputError(
                f"--columns takes 2 to 4 names or numbers, as in 1,2,4, not {self.columns!r}"
            )

    @property
    def column_names(self) -> list[str]:
        given = self.columns.split(",") if isinstance(self.columns, str) else self.columns or ()
        return [str(name).strip() for name in given]


@dataclass(frozen=True, kw_only=True)
class Reading(TableOptions):
    """How a corpus or a log is read."""

    corpus_format: str | None = setting(
        None,
        "The format of every file.",
        choices=tuple(FORMAT_BY_NAME),
        usually="by each file's suffix",
    )
    text_column: str | int | Sequence[str | int] | None = setting(
        (),
        "The column that holds text, or lists of tokens. Repeatable, as for a title and a body.",
        metavar="NAME",
        usually="text",
    )
    encoding: str = setting("utf-8", "The files' encoding.", metavar="NAME")
    encoding_errors: str = setting(
        "strict",
        "What to do with bytes that do not decode.",
        choices=("strict", "replace", "ignore"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        # Stores hold None or one name, and their digests must not change.
        names = tuple(dict.fromkeys(self.text_columns))
        object.__setattr__(self, "text_column", names[0] if len(names) == 1 else names or None)
        if self.corpus_format == "text" and (names or self.header):
            given = "--text-column" if names else "--header"
            raise BadInputError(f"plain text has no columns; drop {given} or --corpus-format")
        try:
            "a".encode(self.encoding, self.encoding_errors)
        except (LookupError, ValueError):
            raise BadInputError(
                f"there is no --encoding {self.encoding!r}; "
                "use a name such as utf-8, cp1252 or utf-16"
            ) from None

    @classmethod
    def of(cls, options: TableOptions) -> "Reading":
        """With whatever of these settings the options hold."""
        return Chosen(vars(options)).over(cls())

    @property
    def text_columns(self) -> tuple[str, ...]:
        """Those that were given, by name or by number."""
        return _texts("text_column", self.text_column)

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")
