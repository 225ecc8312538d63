"""From text to terms, alike for pages and queries.

A text is indexed twice. Its stems have positions and serve for matching; there, each character of a script
without spaces is a term. Its forms are the words as written, with Chinese segmented.
"""

import re
import unicodedata
from functools import cache, lru_cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

HAN = "\u3400-\u9fff\U00020000-\U0003134f"
# Thai, Lao, Burmese and Khmer, kana, and Hangul, whose particles are joined to its words.
UNSPACED = f"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\uac00-\ud7a3{HAN}"

ENGLISH = "english"
_STEMMERS = {
    "ar": "arabic", "da": "danish", "de": "german", "el": "greek", "es": "spanish", "fi": "finnish",
    "fr": "french", "hu": "hungarian", "it": "italian", "nb": "norwegian", "nl": "dutch", "nn": "norwegian",
    "no": "norwegian", "pt": "portuguese", "ro": "romanian", "ru": "russian", "sv": "swedish", "ta": "tamil",
    "tr": "turkish",
}  # fmt: skip

_LONGEST_TERM = 100  # bytes
_HAN_RUN = re.compile(f"[{HAN}]+")
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NUMBERING = re.compile(r"^\s*(?:\w\.)?[\d.]*\.\d*\s")
_APPENDIX = re.compile(r"[(\[=]| [—–|] |, ")  # such as a function's arguments, or the site's name


def _analyzer(tokenizer: Tokenizer, *filters: Filter) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(tokenizer)
    for step in (Filter.remove_long(_LONGEST_TERM), Filter.lowercase(), *filters):
        builder = builder.filter(step)
    return builder.build()


_WORD = r"\w+(?:\+\+|#\B)?"
WRITTEN = TextAnalyzerBuilder(Tokenizer.regex(_WORD)).build()
FORMS = _analyzer(Tokenizer.regex(_WORD), Filter.ascii_fold())


@cache
def stemmer(language: str) -> TextAnalyzer:
    steps = [Filter.stemmer(language), Filter.ascii_fold()]
    # Only in English do the endings have no accents.
    return _analyzer(Tokenizer.simple(), *(reversed(steps) if language == ENGLISH else steps))


def stemmed_as(tag: str | None) -> str:
    """The stemmer's language for a page that states this one, such as `pt-BR`."""
    return _STEMMERS.get(re.split("[-_]", tag or "")[0].lower(), ENGLISH)


def encodable(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def normal(text: str) -> str:
    return unicodedata.normalize("NFKC", encodable(text))


def by_character(text: str) -> str:
    """A normal text, ready for a stemmer."""
    return text if text.isascii() else _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", text)


def by_word(text: str) -> str:
    """A normal text, ready for FORMS. A long Chinese word comes with the shorter ones within it."""
    return text if text.isascii() else segmented(text, overlapping=True)


def segmented(text: str, *, overlapping: bool = False) -> str:
    """A normal text with a space between its Chinese words."""
    return _UNSPACED_RUN.sub(lambda run: f" {' '.join(_segments(run[0], overlapping=overlapping))} ", text)


def _segments(run: str, *, overlapping: bool) -> list[str]:
    import rjieba  # its dictionary takes a third of a second to load

    cut = rjieba.cut_for_search if overlapping else rjieba.cut
    # Without guesses at unknown words, a word is cut alike in a query and in a sentence.
    return _HAN_RUN.sub(lambda han: f" {' '.join(cut(han[0], False))} ", run).split()


@lru_cache(maxsize=8192)
def stems(text: str, language: str = ENGLISH) -> tuple[str, ...]:
    return tuple(stemmer(language).analyze(by_character(normal(text))))


def forms(text: str) -> tuple[str, ...]:
    return tuple(FORMS.analyze(normal(text)))


def label(text: str, language: str) -> str:
    """One term for a whole title, heading or anchor, less a section's number and whatever is appended."""
    return " ".join(stems(_APPENDIX.split(_NUMBERING.sub("", text), maxsplit=1)[0], language))
