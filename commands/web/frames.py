"""The sites of the generated web: their names, and the frames that they put around an article."""

from collections.abc import Sequence
from dataclasses import dataclass

from scrapy_forager.commands.web import prose

_FIRST_WORDS = ("daily", "harbour", "eastern", "valley", "island", "northern", "weekly", "coastal")
_SECOND_WORDS = ("tide", "notes", "lantern", "gazette", "post", "courier", "almanac", "ledger", "signal")
_LANGUAGES = (prose.ENGLISH, prose.ENGLISH, prose.ENGLISH, prose.CHINESE, prose.JAPANESE, prose.RUSSIAN)

_DOCUMENT = """<!DOCTYPE html>
<html lang="{language}"><head><meta charset="utf-8"><title>{title}</title>{head}</head>
<body>{body}</body></html>"""

_SEMANTIC = """<header><a href="/">{name}</a><nav>{menu}</nav></header>
<main><article>{article}</article></main>
<aside><h2>Read next</h2><ul>{links}</ul></aside>
<div class="cookie-notice" role="dialog">{name} uses cookies to remember your choices and to count its
readers. You can refuse them and still read every story. <button>Accept</button></div>
<footer>Published by {name}. Stories may be reprinted with a link to their source.</footer>"""

_DIVISIONS = """<div id="cookie-banner">By staying on {name} you agree to a few small cookies, which keep
the site working. <button>Fine</button></div>
<div id="header"><a href="/">{name}</a></div><div class="menu">{menu}</div>
<div id="content">{article}</div>
<div class="sidebar"><h3>Elsewhere</h3><ul>{links}</ul></div>
<div id="footer">{name} is written by its readers. Corrections are welcome.</div>"""

_TABLE = """<table width="760" border="0">
<tr><td colspan="2" bgcolor="#ccccff"><a href="/"><font size="5">{name}</font></a></td></tr>
<tr><td width="180" valign="top">{menu}<ul>{links}</ul></td><td valign="top">{article}</td></tr>
<tr><td colspan="2"><font size="1">Copyright {name}. This site sets one cookie.</font></td></tr>
</table>"""

_LAYOUTS = (_SEMANTIC, _DIVISIONS, _TABLE, _DIVISIONS, _SEMANTIC)

Link = tuple[str, str]
"""An address and its label."""


@dataclass(frozen=True, slots=True)
class Article:
    language: str
    title: str
    paragraphs: Sequence[str]


class Frame:
    """The name, language and layout of the site with the given number."""

    def __init__(self, number: int) -> None:
        # The two lists have no common factor in their lengths, so every pair comes up once in a round.
        words = [_FIRST_WORDS[number % len(_FIRST_WORDS)], _SECOND_WORDS[number % len(_SECOND_WORDS)]]
        if round_number := number // (len(_FIRST_WORDS) * len(_SECOND_WORDS)):
            words.append(str(round_number + 1))
        self.host = "-".join(words) + ".test"
        self.name = " ".join(words).title()
        self.language = _LANGUAGES[number % len(_LANGUAGES)]
        self._layout = _LAYOUTS[number % len(_LAYOUTS)]

    def render(self, article: Article, *, menu: Sequence[Link], links: Sequence[Link], head: str = "") -> str:
        body = self._layout.format(
            name=self.name,
            menu=" ".join(map(_anchor, menu)),
            links="".join(f"<li>{_anchor(link)}</li>" for link in links),
            article=f"<h1>{article.title}</h1>" + "".join(f"\n<p>{text}</p>" for text in article.paragraphs),
        )
        title = f"{article.title} | {self.name}"
        return _DOCUMENT.format(language=article.language, title=title, head=head, body=body)


def forwarding_page(head: str) -> str:
    """A page with nothing to read, which sends the browser on by what is in its head."""
    return _DOCUMENT.format(language="en", title="Moved", head=head, body="<p>This story has moved.</p>")


def _anchor(link: Link) -> str:
    return '<a href="{}">{}</a>'.format(*link)
