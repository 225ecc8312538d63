import os
import signal
from hashlib import sha256

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from scrapy_forager.collection.export.folder import MANIFEST, update_folder
from scrapy_forager.collection.export.front_matter import markdown_file
from scrapy_forager.collection.page import Page
from scrapy_forager.errors import ForagerError


def pages(texts):
    return (Page(url=f"https://a.test/{path}", markdown=text) for path, text in texts.items())


def export(root, texts, source="one"):
    return update_folder(pages(texts), root, source, ())


def held(root):
    """The last word of each file, and None for each folder."""
    return {
        path.relative_to(root / "a.test").as_posix(): path.read_text().split()[-1] if path.is_file() else None
        for path in (root / "a.test").rglob("*")
    }


def test_only_what_has_changed_is_touched(tmp_path):
    (tmp_path / "a.test/mine").mkdir(parents=True)
    export(tmp_path, {"same": "1", "edited": "1", "x/y/gone": "1", "mine/gone": "1"})
    os.utime(tmp_path / "a.test/same.md", (5, 5))
    assert export(tmp_path, {"same": "1", "edited": "2", "new": "1"}) == (3, 2, 2, [])
    assert held(tmp_path) == {"same.md": "1", "edited.md": "2", "new.md": "1", "mine": None}
    assert (tmp_path / "a.test/same.md").stat().st_mtime == 5


def test_the_users_work_is_never_lost(tmp_path):
    export(tmp_path, {"edited": "1", "gone": "1", "deleted": "1"})
    mine = dict.fromkeys(["edited.md", "gone.md", "taken.md", "file", "notes.md"], "mine")
    for name in mine:
        (tmp_path / "a.test" / name).write_text("mine")
    (tmp_path / "a.test/deleted.md").unlink()
    for _ in range(2):
        *_, skipped = export(tmp_path, {"edited": "2", "taken": "2", "file/a/b": "2", "deleted": "1"})
        assert skipped == [f"a.test/{name}.md" for name in ("edited", "file/a/b", "gone", "taken")]
        assert held(tmp_path) == mine | {"deleted.md": "1"}


def test_neither_links_nor_the_manifest_lead_outside(tmp_path):
    root, outside = tmp_path / "export", tmp_path / "outside"
    export(root, {"a": "1"})
    (outside / "empty").mkdir(parents=True)
    (outside / "x.md").write_text("mine")
    (root / "a.test/linked").symlink_to(outside)
    (root / "a.test/b.md").symlink_to(outside / "new.md")
    with (root / MANIFEST).open("a") as manifest:
        for folder in (outside, "../outside", "a.test/linked"):
            manifest.write(f"{sha256(b'mine').hexdigest()[:16]} {folder}/x.md\n{'-' * 16} {folder}/empty\n")
        manifest.write("half a li")
    assert export(root, {"linked/y": "1", "b": "1"}) == (2, 0, 1, ["a.test/b.md", "a.test/linked/y.md"])
    assert sorted(path.name for path in outside.iterdir()) == ["empty", "x.md"]


def test_a_killed_export_is_mended(tmp_path):
    export(tmp_path, {"a": "1", "b": "1"})

    def until_killed():
        yield from pages({"a": "2", "x/brief": "2"})
        os.kill(os.getpid(), signal.SIGKILL)

    if not (child := os.fork()):
        try:
            update_folder(until_killed(), tmp_path, "one", ())
        finally:
            os._exit(1)
    os.waitpid(child, 0)
    assert held(tmp_path) == {"a.md": "2", "b.md": "1", "x": None, "x/brief.md": "2"}
    assert export(tmp_path, {"a": "3"}) == (1, 1, 2, [])
    assert held(tmp_path) == {"a.md": "3"}


def test_another_collection_is_refused_until_the_manifest_is_removed(tmp_path):
    export(tmp_path, {"a": "1", "b": "1"})
    with pytest.raises(ForagerError, match="another collection"):
        export(tmp_path, {"a": "1"}, "two")
    (tmp_path / MANIFEST).unlink()
    assert export(tmp_path, {"a": "1"}, "two") == (1, 0, 0, [])
    export(tmp_path, {"a": "2"}, "two")
    assert held(tmp_path) == {"a.md": "2", "b.md": "1"}


def test_one_export_at_a_time(tmp_path):
    with pytest.raises(ForagerError, match="Another export"):
        update_folder((export(tmp_path, {}) for _ in "1"), tmp_path, "one", ())


TEXTS = st.text() | st.sampled_from(["no", "\n---\n", "!!binary a", "\x85 \u2028 \x7f\uffff", "k" * 1100])
VALUES = st.recursive(
    TEXTS | st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner),
    max_leaves=5,
)


@settings(max_examples=60)
@example("", {"k" * 1100: {"k" * 1100: 1e20}})
@given(TEXTS, st.dictionaries(TEXTS, VALUES, max_size=3))
def test_crawled_text_stays_text_in_front_matter(title, extra):
    page = Page(url="https://a.test/", title=title, markdown="# A\n\n---", extra=extra)
    _, front, body = markdown_file(page, ["links"]).decode().split("---", 2)
    assert body == "\n\n# A\n\n---\n"
    left_out = ("text", "markdown", "diff", "data", "html")
    assert yaml.safe_load(front) == {name: value for name, value in page.items() if name not in left_out}
