import pytest

from scrapy_forager.scheduler_ext.recording.feeds import LocalFeed

UTF16 = "1\n".encode("utf-16-le")
# The feed's options, what a crash left, what the next run writes, and the result.
CASES = {
    "whole lines stay": ({"format": "jl"}, b"1\n", [b"2\n"], b"1\n2\n"),
    "half a line goes": ({"format": "jsonlines"}, b'1\n{"a', [b"2\n"], b"1\n2\n"),
    "half of the first line goes": ({"format": "jl"}, b'{"a', [b"2\n"], b"2\n"),
    "the header is not repeated": (
        {"format": "csv"},
        b"a\r\n1\r\n",
        [b"a\r\n", b"2\r\n"],
        b"a\r\n1\r\n2\r\n",
    ),
    "another header is written": ({"format": "csv"}, b"a\r\n", [b"b\r\n", b"a\r\n"], b"a\r\nb\r\na\r\n"),
    "half a header goes": ({"format": "csv"}, b"a,", [b"a,b\r\n"], b"a,b\r\n"),
    "a row cut within quotes goes": (
        {"format": "csv"},
        b'a\r\n"1\n2"\r\n"3\n',
        [b"a\r\n"],
        b'a\r\n"1\n2"\r\n',
    ),
    "other quoting is left": (
        {"format": "csv", "item_export_kwargs": {"quotechar": "'"}},
        b'a\r\n5" disk\r\n2\r\n',
        [],
        b'a\r\n5" disk\r\n2\r\n',
    ),
    "wide characters are left": ({"format": "jl", "encoding": "utf-16-le"}, UTF16, [], UTF16),
    "other formats are left": ({"format": "xml"}, b"<a>", [], b"<a>"),
}


@pytest.mark.parametrize(("options", "left", "writes", "expected"), CASES.values(), ids=CASES)
def test_feed_after_a_crash(tmp_path, options, left, writes, expected):
    path = tmp_path / "feed"
    path.write_bytes(left)
    feed = LocalFeed(path, options, pytest.fail)

    feed.recover(resumed=True)
    with feed.open() as file:
        for data in writes:
            file.write(data)
        assert path.read_bytes() == expected  # before it is closed


def test_a_feed_that_cannot_be_opened_is_reported(tmp_path):
    errors = []

    LocalFeed(tmp_path, {"format": "jl"}, errors.append).open().close()

    assert [str(error) for error in errors] == [f"The feed {tmp_path} cannot be written: Is a directory."]
