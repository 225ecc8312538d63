"""Words that say nothing of a query's subject. Rarity cannot tell: few pages have `I` or `how`."""

from collections.abc import Iterable
from functools import cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from scrapy_forager.search.analysis import ENGLISH

QUESTION_WORDS = frozenset(
    "how what when where which who whom whose why"  # noqa: SIM905
    " 如何 怎么 怎样 怎么样 怎么办 什么 为什么 为何 哪 哪个 哪些 哪里 请问 是否".split()
)
# Tantivy's English list has no pronouns and few auxiliaries, and it has none for Chinese.
_OWN = QUESTION_WORDS | frozenset(
    "a an the this that these those some any such there i me my we our you your he his she her it its"  # noqa: SIM905
    " they them their am is are was were be been being do does did have has had can could may might must"
    " shall should will would and or but if so than then as about at by for from in into of on to with"
    " 的 了 是 吗 呢 吧 啊 我 我们 你 在 和 与 或 及 这 那".split()
)


def is_stop_word(word: str, languages: Iterable[str]) -> bool:
    """In capitals it is a name, such as SQL's `WITH`."""
    if len(word) > 1 and word.isupper():
        return False
    lists = (_stop_list(language) for language in languages if language != ENGLISH)
    return word.lower() in _OWN or any(known and not known.analyze(word.lower()) for known in lists)


@cache
def _stop_list(language: str) -> TextAnalyzer | None:
    try:
        return TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stopword(language)).build()
    except ValueError:  # it has fewer lists than stemmers
        return None
