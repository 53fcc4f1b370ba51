"""Commands that ask a store or a server about words."""

import logging
from typing import TYPE_CHECKING, Any

import click

from covec.cli.connection import FILE, Command, connection_options
from covec.cli.info import index, info
from covec.cli.output import json_option, print_json, print_records, printable
from covec.cli.targets import TARGET_HELP, answering
from covec.contract.errors import BadInputError, UnknownWordError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from covec.contract.answers import Hits, Method

_MAX_SENTENCES_LENGTH = 10_000_000

log = logging.getLogger(__name__)

_spelling_option = click.option(
    "--spelling", is_flag=True, help="Give unknown words a vector from their spelling."
)
_SEARCH_OPTIONS = (
    click.option("-k", default=10, show_default=True, help="How many words to return."),
    click.option("--among", multiple=True, metavar="WORD", help="Search only these; repeatable."),
    click.option("--among-file", type=FILE, help="Search only this file's words, one a line."),
    click.option("--exclude", multiple=True, metavar="WORD", help="Leave this out; repeatable."),
    click.option("--min-count", default=0, metavar="N", help="Leave out rarer words."),
    click.option("--exact", is_flag=True, help="Bypass the approximate index."),
    _spelling_option,
)


def _search_options(command: Command) -> Command:
    for option in reversed(_SEARCH_OPTIONS):
        command = option(command)
    return command


def _take_search(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the values of `_search_options`, and return them as a search's keyword arguments."""
    among, file = list(options.pop("among")), options.pop("among_file")
    if file:
        from covec.formats.vocab import read_word_list

        among += read_word_list(file)
    search = {
        name: options.pop(name) for name in ("k", "exclude", "min_count", "exact", "spelling")
    }
    return {**search, "among": among or None}


def _print_vector(vector: "NDArray[Any]", label: str | None = None) -> None:
    # str() of a float32 is the shortest text that reads back as the same value.
    click.echo(" ".join([*([] if label is None else [printable(label)]), *map(str, vector)]))


def _note_spelled(word: str) -> None:
    log.info("%r is not in the vocabulary; its vector comes from its spelling", word)


def _print_hits(hits: "Hits", as_json: bool) -> None:
    records = [
        {"word": hit.word, "score": hit.score, "count": hit.count}
        | ({} if hit.defect is None else {"defect": hit.defect})
        for hit in hits
    ]
    if as_json:
        print_json({**vars(hits), "hits": records})
        return
    for word in hits.spelled:
        _note_spelled(word)
    if not hits:
        log.info("no hits: no known word passes the filters, or the query's vectors sum to zero")
    print_records(records, as_json=False)


@click.command(epilog=TARGET_HELP)
@click.argument("target")
@click.argument("words", nargs=-1, required=True)
@click.option("--unit", is_flag=True, help="Scale each vector to length one.")
@_spelling_option
@json_option
@connection_options
def lookup(
    target: str,
    words: tuple[str, ...],
    unit: bool,
    spelling: bool,
    as_json: bool,
    **connection: Any,
) -> None:
    """Print the vectors of words, a line for each."""
    with answering(target, connection) as model:
        found = model.lookup(list(words), unit=unit, spelling=spelling)
        for word, has_vector in zip(words, found.found | found.spelled, strict=True):
            if not has_vector:
                raise UnknownWordError(word)
    if as_json:
        print_json({"words": words, **_plain(found)})
        return
    for word, key, vector in zip(words, found.keys, found.vectors, strict=True):
        if key is None:
            _note_spelled(word)
        _print_vector(vector, key or word)


@click.command(epilog=TARGET_HELP)
@click.argument("target")
@click.argument("words", nargs=-1, required=True)
@click.option("--negative", multiple=True, metavar="WORD", help="Subtract this word; repeatable.")
@_search_options
@json_option
@connection_options
def neighbors(
    target: str, words: tuple[str, ...], negative: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Find the words nearest to a word, or to the sum of several."""
    search = _take_search(options)
    with answering(target, options) as model:
        _print_hits(model.neighbors(list(words), negative=negative, **search), as_json)


@click.command(epilog=TARGET_HELP)
@click.argument("target")
@click.argument("a")
@click.argument("b")
@click.argument("c")
@click.option(
    "--method",
    type=click.Choice(["3cosadd", "3cosmul", "gauge-free"], case_sensitive=False),
    default="3cosadd",
    show_default=True,
    help="How to rank the answers.",
)
@_search_options
@json_option
@connection_options
def analogy(
    target: str, a: str, b: str, c: str, method: "Method", as_json: bool, **options: Any
) -> None:
    """Complete the analogy A : B :: C : ?"""
    search = _take_search(options)
    with answering(target, options) as model:
        _print_hits(model.analogy(a, b, c, method=method, **search), as_json)


@click.command(epilog=TARGET_HELP)
@click.argument("target")
@click.argument("a")
@click.argument("b")
@_spelling_option
@json_option
@connection_options
def similarity(
    target: str, a: str, b: str, spelling: bool, as_json: bool, **connection: Any
) -> None:
    """Print the cosine of two words."""
    with answering(target, connection) as model:
        cosine = model.similarity(a, b, spelling=spelling)
    if as_json:
        print_json({"similarity": cosine})
    else:
        click.echo(f"{cosine:.6f}")


@click.command(epilog=TARGET_HELP)
@click.argument("target")
@click.argument("texts", nargs=-1, required=True)
@_spelling_option
@json_option
@connection_options
def embed(
    target: str, texts: tuple[str, ...], spelling: bool, as_json: bool, **connection: Any
) -> None:
    """Print the mean vector of each text, a line for each."""
    with answering(target, connection) as model:
        embedding = model.embed(list(texts), spelling=spelling)
    for number, used in enumerate(embedding.known + embedding.spelled, 1):
        if not used:
            log.warning("text %d has no known word, so its vector is all zeros", number)
    if as_json:
        print_json(_plain(embedding))
    else:
        for vector in embedding.vectors:
            _print_vector(vector)


@click.command(epilog=TARGET_HELP)
@click.argument("target")
@click.argument("word")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("-k", type=int, help="Print this many nearest words in place of the vector.")
@click.option("--encoding", default="utf-8", show_default=True, help="The encoding of FILE.")
@json_option
@connection_options
def infer(
    target: str,
    word: str,
    file: str,
    k: int | None,
    encoding: str,
    as_json: bool,
    **connection: Any,
) -> None:
    """Make a vector for an unknown word from FILE (or -), which has a sentence on each line."""
    sentences = _read_sentences(file, encoding)
    with answering(target, connection) as model:
        inferred = model.infer(word, sentences)
        if k is not None:
            _print_hits(model.neighbors(inferred.vector, k), as_json)
        elif as_json:
            print_json({"word": word, **_plain(inferred)})
        else:
            _print_vector(inferred.vector, word)


def _read_sentences(file: str, encoding: str) -> list[str]:
    try:
        with click.open_file(file, encoding=encoding) as lines:
            text = lines.read(_MAX_SENTENCES_LENGTH + 1)
    except LookupError:
        raise BadInputError(f"there is no text encoding {encoding!r}; check --encoding") from None
    except UnicodeError:
        raise BadInputError(
            f"{file} is not {encoding} text; name its encoding with --encoding"
        ) from None
    if len(text) > _MAX_SENTENCES_LENGTH:
        raise BadInputError(
            f"{file} has over {_MAX_SENTENCES_LENGTH:,} characters; "
            "keep the lines that use the word, or add the text with `covec update`"
        )
    return [line for line in text.removeprefix("\ufeff").split("\n") if line.strip()]


def _plain(answer: object) -> dict[str, Any]:
    fields = vars(answer).items()
    return {name: value.tolist() if hasattr(value, "tolist") else value for name, value in fields}


COMMANDS = [lookup, neighbors, analogy, similarity, embed, infer, info, index]
