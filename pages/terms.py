"""The words of a text, in scripts with spaces and without."""

import re
import unicodedata

# Thai and Lao, kana, Han, and Hangul, whose particles are joined to its words.
_UNSPACED = "\u0e00-\u0eff\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003134f"
_VOWEL_SIGNS = "\u0900-\u0963\u0970-\u0dff"  # Indic scripts, in which `\w` would break words apart
RUN = re.compile(f"[{_UNSPACED}]+")
WORD = re.compile(rf"[^\W_{_UNSPACED}]+(?:[{_VOWEL_SIGNS}]+[^\W_{_UNSPACED}]*)*(?:\+\+|#(?!\w))?")


def terms_of(text: str) -> list[str]:
    """A text's words, and each pair of characters where it has no spaces."""
    text = unicodedata.normalize("NFKC", text).lower()
    pairs = [run[at : at + 2] for run in RUN.findall(text) for at in range(max(len(run) - 1, 1))]
    return WORD.findall(text) + pairs
