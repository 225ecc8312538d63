import pytest

from scrapy_forager import ForagerError
from scrapy_forager.spiders.seeds import read_seeds

A, B = "https://a.test/", "http://b.test/x"

ARGUMENTS = {
    "two URLs": (f"{A},{B}", [A, B]),
    "spaces and a last comma": (f" {A} , {B}, ", [A, B]),
    "a comma inside a URL": (f"https://a.test/1,2?x=3,4,{B}", ["https://a.test/1,2?x=3,4", B]),
    "no scheme": (
        "a.test,b.test:81/x,localhost",
        ["http://a.test/", "http://b.test:81/x", "http://localhost/"],
    ),
    "a repeat and a fragment": (f"{A},HTTPS://A.test#top", [A]),
    "a host in another script": ("http://例え.test", ["http://xn--r8jz45g.test/"]),
    "nothing": (" ", []),
}


@pytest.mark.parametrize(("argument", "seeds"), ARGUMENTS.values(), ids=ARGUMENTS)
def test_argument(argument, seeds):
    assert list(read_seeds(argument)) == seeds


FILES = {
    "plain": f"{A}\n{B}\n".encode(),
    "from Notepad": f"{A}\r\n{B}".encode("utf-8-sig"),
    "UTF-16": f"{A}\r\n{B}\r\n".encode("utf-16"),
    "comments, blank lines and quotes": f'# mine\n\n  {A}  # first\n\t\n"{B}"\n'.encode(),
    "a comment in a legacy encoding": f"# café\n{A}\r{B}\r".encode("cp1252"),
}


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_file(tmp_path, content):
    (tmp_path / "seeds.txt").write_bytes(content)
    assert read_seeds(str(tmp_path / "seeds.txt")) == {A: 0, B: 0}


REFUSED = {
    "another scheme": ("ftp://a.test/", "'ftp://a.test/', is not an http"),
    "a misspelt scheme": (f"{A},htps://a.test", "'htps://a.test', is not an http"),
    "no host": ("http://", "is not an http"),
    "words": ("not a url", "'not a url'"),
    "one word": ("example", "'example'"),
    "a file that is missing": ("seeds.txt", "seeds.txt cannot be read"),
    "a password is not repeated": ("http://ann:secret@bad host/", "'http://bad host/'"),
}


@pytest.mark.parametrize(("argument", "message"), REFUSED.values(), ids=REFUSED)
def test_refused(argument, message):
    with pytest.raises(ForagerError, match=message):
        read_seeds(argument)


@pytest.mark.parametrize(
    ("text", "message"), [(f"{A}\n\nmailto:x\n", "Line 3 of"), ("# none\n", "holds no URLs")]
)
def test_bad_file(tmp_path, text, message):
    (tmp_path / "seeds.txt").write_text(text)
    with pytest.raises(ForagerError, match=message):
        read_seeds(str(tmp_path / "seeds.txt"))
