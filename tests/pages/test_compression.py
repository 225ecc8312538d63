import gzip
import zlib

import brotli
import pytest

from scrapy_forager.pages.compression import is_cut_short, zstd
from support.sites import prose

TEXT = prose("text", 20_000).encode()
PACKED = {
    "gzip": (["gzip"], gzip.compress(TEXT)),
    "two gzip members": (["X-Gzip"], gzip.compress(b"start") + gzip.compress(TEXT)),
    "deflate": (["deflate"], zlib.compress(TEXT)),
    "raw deflate": (["deflate"], zlib.compress(TEXT, wbits=-15)),
    "brotli": (["br"], brotli.compress(TEXT, quality=4)),
    "zstd": (["zstd"], zstd.compress(TEXT)),
    "two layers": (["br, gzip"], gzip.compress(brotli.compress(TEXT, quality=4))),
}


@pytest.mark.parametrize(("codings", "body"), PACKED.values(), ids=PACKED)
def test_a_body_is_cut_unless_it_is_all_there(codings, body):
    ends = (0, 100, len(body) // 2, -1, None)
    assert [is_cut_short(body[:end], codings, 10**7) for end in ends] == [True, True, True, True, False]


@pytest.mark.parametrize(("codings", "body"), PACKED.values(), ids=PACKED)
def test_a_body_over_the_limit_is_left_to_the_limit(codings, body):
    assert not is_cut_short(body, codings, 1000)


def test_what_is_not_cut():
    assert not is_cut_short(gzip.compress(TEXT) + b"\r\n", ["gzip"], 10**7)
    assert not any(is_cut_short(TEXT, codings, 10**7) for codings in ([], ["identity"], ["gzip"]))
