"""Text as numbers: tokens, shingles, and the MinHash bands under which a store finds similar texts.

A token is a word or a number, or one character of a script that is written without spaces. Case,
punctuation and the Unicode spelling of a character make no difference.

Stores keep bands, so a stored text is no longer found by a band whose numbers are changed here.
"""

import re
import sys
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec, module_from_spec
from threading import get_ident
from typing import Any

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

SHINGLE_SIZE = 5
_PERMUTATIONS = 128
# Bands of eight rows tell apart pages that have much in common. Those of two find a text that is shortened.
_BAND_ROWS = [8] * 8 + [2] * 12

# Work goes in pieces, which stay in the processor's cache and bound the memory that a huge text takes.
_CHARACTERS_AT_ONCE = 1 << 15
_SHINGLES_AT_ONCE = 1024

# Normalising sorts a run of combining marks in quadratic time. No word has this many in a row.
_MANY_MARKS = re.compile(r"(?:[^\w\0-\x7f]|[\uff9e\uff9f]){32}")

_ASCII = bytes(range(0x80))
_PUNCTUATION = "\xa0¶§©®°·×«»‐–—‘’“”„•…←→"

_BASE = 0x9E3779B97F4A7C15
_SHINGLE_WEIGHTS = np.full(SHINGLE_SIZE, _BASE, np.uint64).cumprod()
# Each band has its own, so that the same rows in two bands make two keys.
_ROW_WEIGHTS = np.full(sum(_BAND_ROWS), _BASE, np.uint64).cumprod().view(np.int64)
_BAND_STARTS = np.cumsum([0, *_BAND_ROWS[:-1]])
_GAP, _NUMBER_MARK, _ALONE, _LETTER, _DIGIT = range(5)
_UNSPACED_SCRIPTS = (
    (0x0E00, 0x109F),  # Thai, Lao, Tibetan, Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x1950, 0x1AAF),  # Tai scripts
    (0x2E80, 0xA4CF),  # Han, kana, Bopomofo, Yi
    (0xF900, 0xFAFF),  # more Han
    (0xFFFF, 0xFFFF),  # stands for all later characters, which are mostly rare Han and emoji
)


@dataclass(frozen=True, slots=True)
class Tokens:
    """The tokens of a text in their order, and which of them are single characters of an unspaced script."""

    hashes: Hashes
    alone: NDArray[np.bool_]

    @property
    def words(self) -> float:
        """The length in words. In Chinese and Japanese, a word has about two characters."""
        return len(self.hashes) - int(np.count_nonzero(self.alone)) / 2


def tokenise(text: str) -> Tokens:
    pieces = list(map(_tokenise_piece, _pieces(fold(text))))
    if len(pieces) == 1:
        return pieces[0]
    return Tokens(
        np.concatenate([piece.hashes for piece in pieces]), np.concatenate([piece.alone for piece in pieces])
    )


def shingle(tokens: Tokens) -> Hashes:
    """A hash for each run of five tokens, repeats included."""
    if len(tokens.hashes) < SHINGLE_SIZE:
        return tokens.hashes[:0]
    return np.correlate(tokens.hashes, _SHINGLE_WEIGHTS).view(np.uint64)


def bands_of(shingles: Hashes) -> tuple[int, ...]:
    """Keys of which two texts share one with a chance of 99.5% at a Jaccard index of 0.6, and 97% at 0.5."""
    sketch = _sketch_of(get_ident())
    sketch.clear()
    values = (shingles >> 32).astype(np.uint32)
    for start in range(0, len(values), _SHINGLES_AT_ONCE):
        # datasketch flattens what its hash function returns: one array saves a call for each shingle.
        sketch.update_batch([values[start : start + _SHINGLES_AT_ONCE]])
    terms = sketch.hashvalues * _ROW_WEIGHTS
    return tuple(np.add.reduceat(terms, _BAND_STARTS).tolist())


def warm_up() -> None:
    """Import the library and build the tables now, rather than in the middle of a crawl."""
    bands_of(shingle(tokenise("")))


@cache
def _sketch_of(thread: int) -> Any:
    """Making or copying one costs as much as sketching a short text, so each thread keeps its own."""
    _put_off_import("datasketch")  # a plain import loads half of scipy: 35 MB and 0.5 s in each process
    from datasketch.minhash import MinHash

    # The bands take only the first rows, whose permutations depend on how many are drawn.
    drawn = MinHash(num_perm=_PERMUTATIONS, seed=1, scheme="affine32").permutations
    rows = len(_ROW_WEIGHTS)
    return MinHash(rows, permutations=drawn[:, :rows].copy(), scheme="affine32", hashfunc=np.asarray)


def _put_off_import(name: str) -> None:
    """Let a package's modules be imported singly. Its `__init__` runs once someone asks for a name in it."""
    if name in sys.modules or not (spec := find_spec(name)) or not (loader := spec.loader):
        return
    package = sys.modules[name] = module_from_spec(spec)

    def finish(attribute: str) -> Any:
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = finish


def fold(text: str) -> str:
    """One spelling for each character, without case."""
    # ASCII is far quicker to fold. Many texts have no other letters, and most have few lines with them.
    lowered = text.encode(errors="surrogatepass").lower()
    if not lowered.translate(None, _ASCII).decode(errors="surrogatepass").strip(_PUNCTUATION):
        return lowered.decode()
    return "\n".join([line.lower() if line.isascii() else _fold_line(line) for line in text.split("\n")])


def _fold_line(text: str) -> str:
    text = text.replace("\N{SOFT HYPHEN}", "")
    if not unicodedata.is_normalized("NFKC", text):
        text = unicodedata.normalize("NFKC", _MANY_MARKS.sub(r"\g<0> ", text))
    return text.casefold()


def _pieces(text: str) -> Iterator[str]:
    """Cut between words where there are any, so that the place of a cut changes no token."""
    start = 0
    while (limit := start + _CHARACTERS_AT_ONCE) < len(text):
        gap = max(text.rfind(" ", start, limit), text.rfind("\n", start, limit))
        end = gap if gap > start else limit
        yield text[start:end]
        start = end
    yield text[start:]


def _tokenise_piece(text: str) -> Tokens:
    codes = np.frombuffer(f" {text} ".encode("utf-32-le", "surrogatepass"), "<u4")
    kinds = _character_kinds().take(codes, mode="clip")
    digit, in_word = kinds == _DIGIT, kinds >= _LETTER
    # A time, a date, a price or a version is one token: 10:59, 2026-12-25, 4.99.
    in_word[1:-1] |= (kinds[1:-1] == _NUMBER_MARK) & digit[:-2] & digit[2:]
    alone = kinds == _ALONE
    in_token = in_word | alone
    alone = alone[1:]  # so that places are counted in the text itself
    starts = (alone | (in_word[1:] > in_word[:-1])).nonzero()[0]

    # Each token is read as a polynomial in its characters, then divided by the power at which it starts.
    powers, inverses = _powers()
    terms = powers[: len(alone)] * (codes * in_token)[1:]
    hashes = np.add.reduceat(terms, starts) * inverses.take(starts)
    # Without this mixing, a shingle's polynomial could not tell "ab c" from "a bc".
    hashes ^= hashes >> 29
    return Tokens(hashes, alone.take(starts))


@cache
def _powers() -> tuple[Hashes, Hashes]:
    """The powers of the base, and what each must be multiplied by to give the base itself."""
    powers, inverses = (
        np.full(_CHARACTERS_AT_ONCE + 1, factor, np.uint64).cumprod().view(np.uint64)
        for factor in (_BASE, pow(_BASE, -1, 2**64))
    )
    return powers, inverses * np.uint64(_BASE)


@cache
def _character_kinds() -> NDArray[np.uint8]:
    # Unassigned characters count as letters, which most become in later versions of Unicode.
    by_category = dict.fromkeys(("Lu", "Ll", "Lt", "Lm", "Lo", "Mn", "Mc", "Nl", "No", "Cn"), _LETTER)
    by_category["Nd"] = _DIGIT
    kinds = np.array([by_category.get(unicodedata.category(chr(c)), _GAP) for c in range(0x10000)], np.uint8)
    for first, last in _UNSPACED_SCRIPTS:
        script = kinds[first : last + 1]
        script[script == _LETTER] = _ALONE
    kinds[[ord(mark) for mark in ".,:/-"]] = _NUMBER_MARK
    return kinds
