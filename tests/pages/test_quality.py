import gzip
import random
import tarfile
from pathlib import Path

import pytest

from scrapy_forager.pages.cheating import cheat_in
from scrapy_forager.pages.document import Page
from scrapy_forager.pages.quality import assess

URL = "http://site.test/"
DOCS = Path("/usr/share/doc")
APP = "<title>Shop</title><script src=/app.js></script>"
MENU = "<nav><a href=/>Home</a> <a href=/about>About us</a></nav>"
STORY = (
    "<h1>The ferry</h1><p>The harbour was dredged again in the spring, and the ferry now runs twice a day."
)
PILLS = "buy cheap pills online best pills "
TOWNS = [
    f"{first}{last}"
    for first in ("Ash", "Oak", "Elm", "Fen", "Mar", "Nor", "Wes", "Hol")
    for last in ("by", "ton", "ford", "wick", "ham", "ley", "den", "mouth")
]


def mixed(words, count, gap=" "):
    return gap.join(random.Random(count).choices(words.split(), k=count))


def links(label):
    return "".join(f"<li><a href=http://{town}.test/>{label(town)}</a>" for town in TOWNS)


def spam(town):
    return " ".join(random.Random(town).sample(["cheap", "casino", "bonus", "loans", "best", "pills"], 3))


REAL = {
    "a one-line notice": "Closed on Monday.",
    "a notice in an app's root": f"{APP}<div id=root><p>周一闭馆</div>",
    "a product": f"{APP}<h1>JavaScript: a primer</h1><p>$20",
    "a photo": f"{APP}<img src=/heron.jpg>",
    "a photo in a template": f"{MENU}<main><img src=/heron.jpg></main>",
    "a video": "<video src=/a.webm></video>",
    "a frameset": "<frameset><frame src=/a><frame src=/b></frameset>",
    "a form": "<form><input name=q></form>",
    "a home page that is a menu": MENU,
    "a home page that is a menu, with a widget": f"{APP}{MENU}<div id=app></div>",
    "a notice in noscript": f"{APP}<noscript>Closed on Monday.</noscript>",
    "a line that trails off": f"{APP}<p>Coming soon...",
    "an article that asks for scripts": f"{APP}<noscript>Enable JavaScript</noscript>{STORY}",
    "an index": "".join(f"<a href=/{n}>Cheap pills, part {n}</a> " for n in range(300)),
    "a directory": links(lambda town: f"{town} Town Council"),
    "a chain's branches": links(lambda town: f"Grand Palace Hotel and Spa in {town}"),
    "a directory with one label": links(lambda town: "Visit the website"),
    "a hidden list of sister sites": f"{STORY}<ul hidden>{links(lambda town: f'Acme {town}')}</ul>",
    "a table of numbers": "<table>" + "<tr><td>0<td>0.5<td>1" * 200,
    "a table of answers": "<table>" + "<tr><td>supported<td>missing<td>supported" * 200,
    "a row of numbers": mixed("0 1 10 100", 500),
    "a list of models": ", ".join(f"Acme Galaxy Note {town}" for town in TOWNS),
    "a folded list of models": STORY
    + f"<p hidden>{', '.join(f'Case for Acme Galaxy Note {t}' for t in TOWNS)}",
    "a genealogy": ", ".join(f"who was the son of {town}" for town in TOWNS) + ".",
    "a phrase in each sentence": "".join(f"Harbour Ferries serves {town}. " for town in TOWNS),
    "a notice beside an empty main": f"{MENU}<main></main><aside>Closed on Monday.</aside>",
    "a notice in a footer": f"{MENU}<footer>Closed on Monday.</footer>",
    "keywords in view, and a hidden tab": f"{STORY * 30}<p>{PILLS * 20}<div hidden>{STORY}</div>",
    "a grid": mixed("X O", 500),
    "a log": f"<pre>{'worker started worker stopped ' * 100}</pre>",
    "a ticker": f"{STORY}<div>{'<span>Book Now <b>*</b></span>' * 100}</div>",
    "a hidden copy of a ticker": f"{STORY}<div hidden>{'<span>Jetzt buchen </span><i>Neu </i>' * 60}</div>",
    "a refrain": "Row the boat ashore<br>" * 60,
    "sentences after one pattern": "".join(f"The ferry calls at {town}. " for town in TOWNS),
    "Chinese sentences after one pattern": "".join(f"渡轮每天停靠第{n}号码头。" for n in range(99)),
    "spam in a comment": f"{STORY}<div class=comments>{PILLS * 50}</div>",
    "hidden tabs": STORY + f"<div style='display:none'>{STORY * 9}</div>" * 3,
    "a hidden table": f"{STORY}<div hidden><table>{'<tr><td>small <td>red <td>sold ' * 99}</table></div>",
    "an accordion": f"<details><summary>More</summary>{STORY * 9}</details>",
    "text for screen readers": f"{STORY}<div style='position:absolute;left:-9999px'>{STORY * 9}</div>",
    "white on a dark ground": f"<p style='color:#fff;background:#000'>{'The ferry runs. ' * 99}",
    "a spoiler": f"{STORY}<span style='color:#000;background:#000'>It sinks.</span>",
    "coloured text in a white box": f"<div style='color:#fff;background:#fff'><p class=a>{'Go. ' * 200}",
}
EMPTY, SHELL = (
    "thin: the page is empty",
    "thin: the page is a shell that only scripts fill",
)
STUFFED, HIDDEN, FARM = "cheating: keyword stuffing: ", "cheating: hidden text: ", "cheating: link farm: "
FAULTY = {
    "nothing": ("", EMPTY),
    "a title alone": ("<title>Untitled</title><p>&nbsp;</p>", EMPTY),
    "a tracking pixel": ("<img src=/t width=1 height=1>", EMPTY),
    "an unfilled template": (f"{MENU}<main> </main><footer>Acme</footer>", EMPTY),
    "a template with a cookie notice": (
        f"{MENU}<div id=content><h1></h1></div><div class=cookies>Staying means that you agree.</div>",
        EMPTY,
    ),
    "a shell": (f"{APP}<div id=root></div>", SHELL),
    "a shell in a template": (f"{APP}{MENU}<main></main>", SHELL),
    "a shell in a frame": (f"{APP}{MENU}<div id=app>\n</div><footer>Acme</footer>", SHELL),
    "a shell with a warning": (f"{APP}<body><noscript>Bitte aktivieren Sie JavaScript.</noscript>", SHELL),
    "a shell that loads": (f"{APP}<div id=app>Loading…</div>", SHELL),
    "a Chinese shell": (f"{APP}<div id=app>加载中...</div>", SHELL),
    "one phrase": (f"<h1>Pills</h1><p>{PILLS * 50}", STUFFED),
    "shuffled keywords": (mixed("casino bonus poker slots free best online win", 300, ", "), STUFFED),
    "a phrase pushed into sentences": (
        "".join(f"The cheap pills ferry cheap pills calls at cheap pills {town}. " for town in TOWNS),
        STUFFED,
    ),
    "Russian keywords": (mixed("купить дешево окна москва недорого", 200), STUFFED),
    "Chinese keywords": (mixed("便宜机票 特价酒店 机票预订 旅游攻略", 200, ""), STUFFED),
    "not displayed": (f"{STORY}<div style='DISPLAY: none'>{PILLS * 20}</div>", HIDDEN),
    "hidden together with prose": (f"{STORY}<div hidden>{PILLS * 20}{STORY * 9}</div>", HIDDEN),
    "off the screen": (f"{STORY}<span style='position:absolute; left:-9999px'>{PILLS * 20}</span>", HIDDEN),
    "hidden by a class": (f"<style>.x {{font-size: 0}}</style>{STORY}<p class=x>{PILLS * 20}", HIDDEN),
    "a white font": (f"{STORY}<p><font color=#FFFFFF>{PILLS * 20}</font>", HIDDEN),
    "white on white": (f"{STORY}<p style='color:white;background:#FFF'>{'Pills heal. ' * 99}", HIDDEN),
    "a link farm": (links(spam), FARM),
    "a hidden link farm": (f"{STORY * 40}<div style='display:none'>{links(spam)}</div>", FARM),
}


@pytest.mark.parametrize("html", REAL.values(), ids=REAL)
def test_real_page(html):
    score, fault = assess(Page(html, URL))
    assert fault is None
    assert 0 < score <= 1


@pytest.mark.parametrize(("html", "reason"), FAULTY.values(), ids=FAULTY)
def test_faulty_page(html, reason):
    score, fault = assess(Page(html, URL))
    assert (score, (fault or "")[: len(reason)]) == (0, reason)


def test_prose_outscores_a_notice_and_a_list_of_links():
    pages = (STORY * 30, STORY, REAL["a one-line notice"], REAL["an index"])
    scores = [assess(Page(html, URL)).score for html in pages]
    assert scores == sorted(set(scores), reverse=True)


def refused(pages):
    reasons = {name: (page := Page(html, URL)).excess or assess(page).fault for name, html in pages}
    assert reasons
    return {name: reason for name, reason in reasons.items() if reason}


def test_no_real_article_is_lost(shared_data):
    files = (shared_data / "articles").glob("*.html.gz")
    assert not refused((file.name, gzip.decompress(file.read_bytes()).decode()) for file in files)


def test_no_page_of_wcxb_is_called_a_cheat(shared_data):
    with tarfile.open(shared_data / "wcxb.tar.xz") as archive:
        pages = (
            (file.name, archive.extractfile(file).read()) for file in archive if file.name.endswith(".html")
        )
        cheats = {name: cheat_in(Page(html.decode(), URL)) for name, html in pages}
    assert cheats
    assert not {name: cheat for name, cheat in cheats.items() if cheat}


@pytest.mark.parametrize(
    "folder",
    ["postgresql-doc-15/html", "python-django-doc/html", "python3.11/html", "debian-handbook/html/zh-CN"],
)
def test_no_page_in_a_sample_of_a_manual_is_lost(folder):
    if not (files := sorted((DOCS / folder).rglob("*.html"))):
        pytest.skip("the manual is not installed")
    assert not refused((file, file.read_text()) for file in files[::10])
