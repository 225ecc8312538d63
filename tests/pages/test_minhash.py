import subprocess
import sys
import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from datasketch import MinHash
from hypothesis import given
from hypothesis import strategies as st

from scrapy_forager.pages.minhash import bands_of, shingle, tokenise


def hashes(text):
    return tokenise(text).hashes.tolist()


def numbered_words(start, stop):
    return " ".join(f"w{number}" for number in range(start, stop))


TOKENS = {
    "nothing": (" … ", []),
    "case and punctuation": ("Hello,\n“WORLD”!", ["hello", "world"]),
    "Cyrillic": ("Ёлка—ДОМ", ["ёлка", "дом"]),
    "other spellings of a character": ("ﬁne cafe\u0301 Ａ１ Straße", ["fine", "café", "a1", "strasse"]),
    "a soft hyphen": ("light\u00adhouse", ["lighthouse"]),
    "times, dates and prices are whole": ("10:59, 2026-12-25. $4.99", ["10:59", "2026-12-25", "4.99"]),
    "Chinese": ("你好，世界", ["你", "好", "世", "界"]),
    "Japanese around a Latin word": ("はDebian12ｶﾞ", ["は", "debian12", "ガ"]),
    "Thai": ("ภาษา", ["ภ", "า", "ษ", "า"]),
    "rare Han": ("𠮷𠀋", ["𠮷", "𠀋"]),
    "Korean has spaces": ("안녕 세계", ["안녕", "세계"]),
    "vowel signs belong to their word": ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
    "a lone surrogate and a null": ("a\ud800b\0c", ["a", "b", "c"]),
}


@pytest.mark.parametrize(("text", "expected"), TOKENS.values(), ids=TOKENS)
def test_tokens(text, expected):
    assert [[token] for token in hashes(text)] == [hashes(token) for token in expected]
    assert len(set(hashes(text))) == len(set(expected))


@given(st.text(), st.text())
def test_a_token_does_not_depend_on_its_place(first, second):
    assert hashes(f"{first}\n{second}") == hashes(first) + hashes(second)


def test_a_long_text_is_cut_between_tokens():
    lines = [numbered_words(start, start + 1000) for start in range(0, 30_000, 1000)]
    assert hashes(" ".join(lines)) == [token for line in lines for token in hashes(line)]
    assert hashes("你好" * 50_000) == hashes("你好") * 50_000


def test_shingles_tell_order_and_word_boundaries():
    texts = ["ab c d e f", "a bc d e f", "c ab d e f", "ba c d e f"]
    assert len({shingle(tokenise(text)).item() for text in texts}) == len(texts)
    assert len(shingle(tokenise("only four words here"))) == 0


def test_bands_never_change_since_stores_keep_them():
    bands = bands_of(shingle(tokenise("The old ferry left at 10:59. Старый паром ушёл. 渡船已经开走了。")))
    assert (len(set(bands)), bands[0], bands[-1]) == (20, -4332309735004566263, 4401567011385340754)


def test_bands_are_those_of_a_plain_minhash():
    shingles = shingle(tokenise(numbered_words(0, 2500)))
    sketch = MinHash(128, seed=1, scheme="affine32", hashfunc=lambda value: value >> 32)
    for value in shingles.tolist():
        sketch.update(value)
    rows = enumerate(sketch.digest().tolist(), 1)
    terms = [value * pow(0x9E3779B97F4A7C15, number, 2**64) for number, value in rows]
    cuts = [*range(0, 64, 8), *range(64, 89, 2)]
    expected = [sum(terms[start:end]) % 2**64 for start, end in pairwise(cuts)]
    assert [band % 2**64 for band in bands_of(shingles)] == expected


CHANCES = {"0.8 is found": (22, 0.99, 1), "0.5 mostly": (67, 0.93, 0.99), "0.05 seldom": (181, 0, 0.06)}


@pytest.mark.parametrize(("shift", "low", "high"), CHANCES.values(), ids=CHANCES)
def test_chance_of_a_shared_band(shift, low, high):
    def bands(start):
        return set(bands_of(shingle(tokenise(numbered_words(start, start + 204)))))

    found = [bool(bands(start) & bands(start + shift)) for start in range(0, 300_000, 1000)]
    assert low <= np.mean(found) <= high


def test_memory_is_a_small_multiple_of_the_text():
    text = numbered_words(0, 400_000)
    tracemalloc.start()
    bands_of(shingle(tokenise(text)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * len(text)


def test_datasketch_loads_no_scipy_and_stays_whole_for_the_project():
    code = """
import sys
from scrapy_forager.pages.minhash import warm_up
warm_up()
assert "scipy" not in sys.modules
from datasketch import MinHash, MinHashLSH
MinHashLSH().insert("page", MinHash())
"""
    subprocess.run([sys.executable, "-c", code], check=True)
