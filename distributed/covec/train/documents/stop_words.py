"""The commonest words of a language, which say nothing of a text's subject.

A version stores its list, so only training needs the library that has them.
"""

# The list has these for what follows an apostrophe, but they also name vitamins, cells and axes.
_ENGLISH_LETTERS = {"d", "m", "o", "t", "y"}


def stop_words_of(language: str) -> tuple[str, ...]:
    """None for a language without a list, whose common words still have a low idf."""
    from bm25s import stopwords

    if language in ("english", "porter"):
        return tuple(sorted(set(stopwords.STOPWORDS_EN_PLUS) - _ENGLISH_LETTERS))
    return tuple(sorted(set(getattr(stopwords, f"STOPWORDS_{language.upper()}", ()))))
