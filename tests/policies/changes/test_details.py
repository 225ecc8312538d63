"""Edits that leave the words alone, as the parse of a first and of a second fetch judges them."""

import pytest

from scrapy_forager.crawling.parse import parse
from scrapy_forager.pages.media import HTML
from scrapy_forager.pages.parsed import ParseJob, Version
from support.sites import page, prose


def read(inset, **job):
    html = page("Guide", text=f"{prose('a', 80)}</p>{inset}<p>{prose('b', 80)}")
    return parse(ParseJob("https://a.test/guide", html.encode(), HTML, to_store=True, **job))


def fetches(*insets):
    stored = read(insets[0])
    job = {"previous": Version(stored.title, stored.text), "stored": {"markdown": stored.markdown}}
    first = read(insets[1], **job)
    return first, read(
        insets[-1], first_fetch=Version(first.title, first.text, markdown=first.markdown), **job
    )


def link(target):
    return f"<p>The form that you need is <a href='{target}'>this one</a>, as the clerk says.</p>"


def picture(name):
    return f"<p>The quay as it is today: <img src='/{name}.png' alt='{name}'></p>"


# As stored, at the first fetch and, if that is another, at the second; then whether that is a change.
VERSIONS = {
    "a link's target": (link("/old"), link("/new"), True),
    "a target with brackets": (link("/a_(b)[]1"), link("/a_(b)[]2"), True),
    "words that become a link": ("<p>Use this one, please.", "<p>Use <a href=/a>this one</a>, please.", True),
    "a picture": (picture("old"), picture("new"), True),
    "indentation": ("<pre>if a:\n  b()\n  c()</pre>", "<pre>if a:\n  b()\nc()</pre>", True),
    "a target beside noise": (link("/old") + "<p>a1", link("/new") + "<p>b2", link("/new") + "<p>c3", True),
    "a target with a token": (link("/old?t=a1"), link("/new?t=b2"), link("/new?t=c3"), True),
    "a target between the fetches": (link("/a") + "<p>a1", link("/a") + "<p>b2", link("/b") + "<p>c3", True),
    "emphasis": ("<p>It is open now.", "<p>It is <b>open</b> now.", False),
    "a campaign": (link("/a?utm_source=x"), link("/a?utm_source=y"), False),
    "a signature": (*(link(f"/a?Expires={n}&Signature=x{n}") for n in (1, 2)), False),
    "a signed target": (*(link(f"/{n}?X-Amz-Date={n}") for n in (1, 2)), True),
    "a session": (link("/a?p=1"), link(f"/a?p=1&sid={'5f' * 16}"), False),
    "a cache buster": (*(f"<p>The quay: <img src='/quay.png?v={n}'></p>" for n in (1, 2)), False),
    "a wiki's page that comes": (link("/w/index.php?title=A_%C3%A9/b&redlink=1"), link("/wiki/A_é/b"), False),
    "another page of the wiki": (link("/w/index.php?title=A&redlink=1"), link("/wiki/B"), True),
    "an enciphered address": (*(link(f"/cdn-cgi/l/email-protection#{x}") for x in ("0160", "0263")), False),
    "a token": (link("/a/a1"), link("/a/b2"), link("/a/c3"), False),
    "pictures in turn": (picture("boots"), picture("loans"), picture("flights"), False),
    "pictures shuffled": (*("".join(map(picture, order)) for order in ("abcd", "bcda", "badc")), False),
    "pictures reordered": (*("".join(map(picture, order)) for order in ("abcd", "bcda")), True),
    "advertisements in turn": (*(f"<p>Now try <a href=/{x}>{x}</a> at home." for x in "abc"), False),
}


@pytest.mark.parametrize("row", VERSIONS.values(), ids=VERSIONS)
def test_a_second_fetch_decides(row):
    *insets, expected = row
    assert fetches(*insets)[1].changed is expected


def test_the_diff_shows_a_new_target():
    first, second = fetches(link("/old"), link("/new"))
    assert first.edits  # which ask for the second fetch
    removed, added = (line for line in second.diff.split("\n")[2:] if line.startswith(("-", "+")))
    assert ("(https://a.test/old)" in removed, "(https://a.test/new)" in added) == (True, True)
