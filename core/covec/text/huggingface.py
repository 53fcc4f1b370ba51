"""A splitter that is defined by a Hugging Face tokenizer.json."""

import json
import re

from covec.contract.errors import BadInputError


def span_pattern(length: int) -> re.Pattern[str]:
    """Cuts a line of more than so many characters, before a space if one comes soon."""
    return re.compile(rf"[^\n]{{1,{length}}}[^ \n]{{0,{length}}}")


_SPAN = span_pattern(1 << 13)  # the library holds about 100 bytes for each character
_SPANS_AT_ONCE = 8


def repeatable_definition(text: str, name: str) -> str:
    """A tokenizer.json without what would pad, shorten or randomise a text's tokens."""
    from tokenizers import Tokenizer

    try:
        Tokenizer.from_str(text)
    except Exception as error:  # the library raises no narrower type
        raise BadInputError(
            f"{name} is not a Hugging Face tokenizer.json ({error}); "
            "write one with `tokenizer.save` or `save_pretrained`"
        ) from None
    definition = json.loads(text) | {"truncation": None, "padding": None}
    if "dropout" in definition["model"]:
        definition["model"]["dropout"] = None
    return json.dumps(definition, ensure_ascii=False, separators=(",", ":"))


class HuggingFace:
    """Its tokens are the library's pieces, less the one for unknown text."""

    makes_words = splits_at_spaces = lowers_case = False
    token_character = r"[^ \t\n\r\v\f]"

    def __init__(self, definition: str) -> None:
        from tokenizers import Tokenizer

        self._library = Tokenizer.from_str(definition)
        model = json.loads(definition)["model"]
        unknown = model.get("unk_token")
        unknown_id = self._library.token_to_id(unknown) if unknown else model.get("unk_id")
        pieces = self._library.get_vocab().items()
        self._pieces = {id_: piece for piece, id_ in pieces if id_ != unknown_id}

    def tokens(self, text: str) -> list[str]:
        spans, tokens = _SPAN.findall(text), list[str]()
        for start in range(0, len(spans), _SPANS_AT_ONCE):
            for ids in self._ids(spans[start : start + _SPANS_AT_ONCE]):
                tokens += filter(None, map(self._pieces.get, ids))
        return tokens

    cased_tokens = tokens

    def _ids(self, texts: list[str]) -> list[list[int]]:
        try:
            encodings = self._library.encode_batch_fast(texts, add_special_tokens=False)
        except Exception as error:  # such as a model whose unknown token is not in its vocabulary
            raise BadInputError(f"the tokenizer.json cannot cut this text: {error}") from None
        return [encoding.ids for encoding in encodings]

    def unfinished(self, text: str) -> slice:
        line = text.rfind("\n") + 1
        return slice(max((span.start() for span in _SPAN.finditer(text, line)), default=line), None)
