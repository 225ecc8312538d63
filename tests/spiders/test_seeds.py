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


PRIORITIES = {
    "after a space": ("txt", f"{A} 7\n{B}", {A: 7, B: 0}),
    "the bounds, after tabs": ("txt", f"{A}\t1\n{B}\t\t10\t", {A: 1, B: 10}),
    "before a comment": ("txt", f"{A}  7  # 9", {A: 7}),
    "after a comma and a space": ("txt", f"{A}, 7", {A: 7}),
    "a comma within a URL": ("txt", f"{A}1,2", {f"{A}1,2": 0}),
    "a quoted URL with a space": ("txt", f'"{A}my page" 7', {f"{A}my%20page": 7}),
    "other ways to write a number": ("txt", f"{A} 7.0\n{B}\u3000７", {A: 7, B: 7}),
    "a repeat without one": ("txt", f"{A} 7\n{A}", {A: 7}),
    "columns": ("csv", f'{A},7,\n,,\n{B};\n"{A}1,2","3"', {A: 7, B: 0, f"{A}1,2": 3}),
}


@pytest.mark.parametrize(("kind", "text", "seeds"), PRIORITIES.values(), ids=PRIORITIES)
def test_priorities(tmp_path, kind, text, seeds):
    (path := tmp_path / f"seeds.{kind}").write_text(text, encoding="utf-8")
    assert read_seeds(str(path)) == seeds


@pytest.mark.parametrize("priority", ["0", "11", "-1", "2.5", "high", "3 4", B])
@pytest.mark.parametrize(("kind", "separator"), [("txt", " "), ("csv", ",")])
def test_bad_priority(tmp_path, kind, separator, priority):
    (path := tmp_path / f"seeds.{kind}").write_text(f"# mine\n{A}{separator}{priority}\n")
    with pytest.raises(ForagerError, match=rf"Line 2 of .* has '{priority}' .* from 1 to 10"):
        read_seeds(str(path))
