from scrapy_forager.collection.history import PageChange
from scrapy_forager.commands.changes import lines_of
from scrapy_forager.pages.parsed import Version
from scrapy_forager.policies.changes.diffs import unified_diff
from support.sites import prose


def shown(before, after):
    change = PageChange("http://a/", "changed", "2026-01-01T00:00:00", unified_diff(before, after), None)
    return list(lines_of(change))[1:]


def marked(line):
    return [line.plain[span.start : span.end] for span in line.spans if "reverse" in str(span.style)]


def test_a_number_in_a_long_paragraph_stands_out():
    lines = shown(*(Version("T", f"{prose('a')} It costs {n} euros. {prose('b')}") for n in ("1.50", "1.75")))
    assert list(map(marked, lines[1:])) == [["1.50"], ["1.75"]]
    assert max(map(len, lines)) < 250


def test_crawled_text_stays_text():
    lines = shown(Version("T", "a"), Version("\x1b[2J", "a\n[red]b\x07\u202e[/red]"))
    assert [line.plain for line in lines] == [
        *("  - Title: T", "  + Title:  [2J"),
        *("   @@ -1,1 +1,2 @@", "    a", "  + [red]b  [/red]"),
    ]
