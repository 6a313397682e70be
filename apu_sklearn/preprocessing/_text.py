"""Free text in any script, as topics."""

import re
import unicodedata
from functools import cache, partial
from typing import Any

from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from .._utils.types import Array
from ._columns import Column, is_missing

# As many as the trees can use.
_TOPICS = 50
# Scripts that put no spaces between words, so that each character is a token.
_UNSPACED = ("CJK UNIFIED", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


@cache
def _characters() -> tuple[str, str]:
    """Return the unspaced letters and the combining marks, as ranges for a pattern."""
    unspaced, marks = bytearray(2**16), bytearray(2**16)
    for code in range(2**16):
        marks[code] = unicodedata.category(chr(code))[0] == "M"
        unspaced[code] = unicodedata.name(chr(code), "").startswith(_UNSPACED)
    first, second = (
        "".join(f"{chr(run.start())}-{chr(run.end() - 1)}" for run in re.finditer(b"\1+", flags))
        for flags in (unspaced, marks)
    )
    return first, second


def count_words(text: str) -> int:
    """Count the words of two letters or more."""
    unspaced, marks = _characters()
    return len(re.findall(rf"[{unspaced}]{{2}}|(?<!\w)(?:[^\W\d_]|[{marks}]){{2,}}(?!\w)", text))


def documents_of(column: Column) -> Array:
    """Return each row's text."""
    return column.each(lambda cell: "" if is_missing(cell) else str(cell))


def fit_topics(documents: Array) -> Any:
    """Return a fitted pipeline from documents to topics, or None if they have too few words."""
    unspaced, marks = _characters()
    words = TfidfVectorizer(
        preprocessor=partial(unicodedata.normalize, "NFKC"),
        token_pattern=rf"[{unspaced}][{marks}]*|(?:[^\W{unspaced}]|[{marks}])+|[^\w\s]",
        sublinear_tf=True,
        min_df=2,
    )
    try:
        counts = words.fit_transform(documents)
    except ValueError:
        return None
    if counts.shape[1] <= _TOPICS:
        return make_pipeline(words)
    topics = TruncatedSVD(min(_TOPICS, len(documents)), random_state=0).fit(counts)
    return make_pipeline(words, topics, Normalizer().fit(topics.transform(counts[:1])))
