"""Sixty articles from the Debian handbook, and their markup for each app. Needs python3-bs4."""

import html
import json
import re
from pathlib import Path

from bs4 import BeautifulSoup

CATEGORIES = ["Packaging", "Networking", "Security", "Desktop", "Operations"]
TAGS = ["howto", "policy", "reference", "draft", "onboarding", "legacy", "faq"]
CODE = "def retry(job):\n    for n in range(3):\n        if job.run():\n            return n\n    return None"
TABLE = [
    ["Plan", "Disk", "Backup", "Price"],
    ["Basic", "10 GB", "", "5 EUR"],
    ["Team", "", "daily", "20 EUR"],
]


def _squash(tag):
    return " ".join(tag.get_text().split())


def articles(count=60):
    """Every tenth is two sentences long; every fifth has a table and indented code."""
    out = []
    for path in sorted(Path("/usr/share/doc/debian-handbook/html/en-US").glob("sect.*.html")):
        soup = BeautifulSoup(path.read_text(), "html.parser")
        title = " ".join(re.findall(r"[A-Za-z0-9]+", re.sub(r"^[A-Z\d.]+\.\s", "", _squash(soup.title))))
        title = title[0].upper() + title[1:]
        blocks = [
            ("pre", t.get_text().strip()) if t.name == "pre" else ("h" if t.name == "h3" else "p", _squash(t))
            for t in soup.select("h3, pre, div.para")
            if not t.select("pre, div.para")
        ][:14]
        if len(blocks) < 3 or any(a["title"] == title for a in out):
            continue
        n = len(out)
        marker = f"register entry quokka{n:03}x"
        if n % 10 == 9:
            blocks = [("p", next(t for k, t in blocks if k == "p").split(". ")[0].rstrip(".") + ".")]
        blocks.insert(1, ("p", f"According to {marker}, this procedure is reviewed every 30 days."))
        if n % 5 == 0:
            blocks += [("h", "Plans and retries"), ("table", TABLE), ("pre", CODE)]
        out.append(
            {
                "n": n,
                "title": title,
                "slug": title.lower().replace(" ", "-"),
                "marker": marker,
                "blocks": blocks,
                "category": CATEGORIES[n % 5],
                "tags": [TAGS[n % 7], TAGS[(n + 3) % 7]],
                "date": f"2024-{n % 12 + 1:02}-{n // 12 * 4 + 1:02}T09:00:00Z",
                "comments": [
                    f"Remark wombat{n:03}{c}: on our machines {title} needed a restart before it worked."
                    for c in "abc"
                ]
                if n % 3 == 0
                else [],
            }
        )
        if len(out) == count:
            break
    return out


def _render(article, forms, table):
    return "\n\n".join(table(v) if k == "table" else forms[k](v) for k, v in article["blocks"])


def mediawiki(a):
    def e(t):
        return html.escape(t, False)

    return _render(
        a,
        {
            "p": lambda t: f"<nowiki>{e(t)}</nowiki>",
            "h": "== {} ==".format,
            "pre": lambda t: f"<pre>{e(t)}</pre>",
        },
        lambda r: (
            '{| class="wikitable"\n! '
            + " !! ".join(r[0])
            + "".join("\n|-\n| " + " || ".join(x) for x in r[1:])
            + "\n|}"
        ),
    )


def dokuwiki(a):
    return _render(
        a,
        {"p": "%%{}%%".format, "h": "===== {} =====".format, "pre": "<code>\n{}\n</code>".format},
        lambda r: "^ " + " ^ ".join(r[0]) + " ^" + "".join("\n| " + " | ".join(x) + " |" for x in r[1:]),
    )


def markdown(a):
    return _render(
        a,
        {"p": lambda t: html.escape(t, False), "h": "## {}".format, "pre": "```\n{}\n```".format},
        lambda r: "\n".join("| " + " | ".join(x) + " |" for x in [r[0], ["---"] * len(r[0]), *r[1:]]),
    )


def to_html(a):
    def tag(name):
        return lambda t: f"<{name}>{html.escape(t, False)}</{name}>"

    return _render(
        a,
        {"p": tag("p"), "h": tag("h2"), "pre": tag("pre")},
        lambda r: (
            "<table>"
            + "".join("<tr>" + "".join(map(tag("td" if i else "th"), x)) + "</tr>" for i, x in enumerate(r))
            + "</table>"
        ),
    )


def plain(a):
    return _render(a, {"p": str, "h": str, "pre": str}, lambda r: "\n".join(map("\t".join, r)))


def see_also(a, items):
    return items[(a["n"] * 7 + 1) % 60]


def edits():
    """Five articles changed, two deleted, three added and one renamed. Each says which, as its `edit`."""
    items = articles(63)

    def changed(n, blocks):
        assert blocks != items[n]["blocks"]
        return items[n] | {"edit": "changed", "blocks": blocks}

    def replaced(n, old, new):
        return changed(n, [(k, json.loads(json.dumps(v).replace(old, new))) for k, v in items[n]["blocks"]])

    old = items[26]
    name = {"title": "Notes on " + old["title"], "slug": "notes-on-" + old["slug"]}
    return [
        replaced(3, "every 30 days", "every 45 days"),
        replaced(20, "daily", "weekly"),
        replaced(49, "is reviewed", "is not reviewed"),
        changed(12, [*items[12]["blocks"], ("p", "Ask the duty engineer before you try this on a server.")]),
        changed(33, items[33]["blocks"][1:]),
        *(items[n] | {"edit": "deleted"} for n in (16, 41)),
        *(a | {"edit": "added"} for a in items[60:]),
        old | name | {"edit": "renamed", "old": old},
    ]


def write_truth(items, path_of, file="truth.json"):
    paths = [{"path": path_of(a), "old_path": path_of(a.get("old", a))} for a in items]
    Path(file).write_text(json.dumps([a | where for a, where in zip(items, paths, strict=True)], indent=1))
