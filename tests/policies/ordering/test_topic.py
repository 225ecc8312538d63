from urllib.parse import quote

import pytest

from scrapy_forager.policies.ordering.topic import RELEVANT, Topic
from support.sites import prose

URL = "https://a.test/1"

ANCHORS = {
    "a plural": ("query", "Slow Queries", "en", True),
    "a derived form": ("replication", "Replicating data", None, True),
    "part of a word": ("cat", "Catalogue of education", None, False),
    "a similar word": ("contract", "Contrast", None, False),
    "a filler of the topic": ("care of bees", "Table of contents", "en", False),
    "German": ("Haus", "Alte Häuser", "de-AT", True),
    "Russian": ("книга", "О книгах", "ru", True),
    "French without its accents": ("sécurité", "SECURITE", "fr", True),
    "Hindi, in whole words": ("किताब", "किसान", "hi", False),
    "Hindi, inflected": ("किताब", "किताबें", "hi", True),
    "a language that is not stated": ("Datenbank", "Datenbanken", None, True),
    "a language without a stemmer": ("бібліотека", "бібліотеки", "uk", True),
    "English on another language's page": ("backup", "Backups", "ru", True),
    "Chinese within a sentence": ("防火墙", "如何配置防火墙规则", "zh-CN", True),
    "part of an unspaced topic": ("网络安全", "安全更新", None, True),
    "one shared character": ("安全", "安装", "zh", False),
    "a topic of one character": ("茶", "绿茶的种类", "zh", True),
    "Latin letters among Chinese": ("apt", "使用ＡＰＴ工具", "zh", True),
    "Korean with a particle": ("보안", "보안을 위한 설정", "ko", True),
    "a name with signs": ("C++", "Modern C++", "en", True),
    "a name without its signs": ("C++", "Appendix C", "en", False),
}


@pytest.mark.parametrize(("topic", "anchor", "language", "matches"), ANCHORS.values(), ids=ANCHORS)
def test_anchor(topic, anchor, language, matches):
    assert (Topic(topic).match(anchor, URL, language) > 0) == matches


URLS = {
    "a path": ("solar panel", "/docs/solar_panels.html", "utf-8"),
    "a query": ("solar panel", "/?tag=solar+panels", "utf-8"),
    "escaped Chinese": ("防火墙", f"/wiki/{quote('防火墙')}", "gbk"),
    "escaped in the page's encoding": ("防火墙", f"/?q={quote('防火墙', encoding='gbk')}", "gbk"),
}


@pytest.mark.parametrize(("topic", "path", "encoding"), URLS.values(), ids=URLS)
def test_a_url_counts_as_its_words_do(topic, path, encoding):
    assert (
        Topic(topic).match("", f"https://a.test{path}", None, encoding) == Topic(topic).match(topic, URL) > 0
    )


def test_more_of_the_words_match_better():
    one, two, three = (
        Topic("full text search").match(text, URL) for text in ("text", "full text", "search full text")
    )
    assert 0 < one < two < three <= 1


PAGES = {
    "named in the title": ("bees", "Keeping a bee", prose("a"), True),
    "often in the text": ("bees", "Notes", prose("a") + " Bees fly." * 6, True),
    "mentioned once": ("bees", "Notes", prose("a") + " Bees fly.", False),
    "a few mentions in a long text": ("bees", "Notes", " Bees fly." * 4 + prose("a", 4000), False),
    "some of several words": ("bees honey hives wax", "Notes", prose("a") + " Bees make honey." * 6, True),
    "Chinese": ("防火墙", "笔记", "今天天气很好。" * 50 + "防火墙过滤数据包。" * 5, True),
    "other Chinese": ("防火墙", "笔记", "今天天气很好。" * 50, False),
    "empty": ("bees", "", "", False),
}


@pytest.mark.parametrize(("topic", "title", "text", "relevant"), PAGES.values(), ids=PAGES)
def test_page(topic, title, text, relevant):
    assert (Topic(topic).relevance(title, text) >= RELEVANT) == relevant


@pytest.mark.parametrize("description", [" ", "?!", "of the", "的"])
def test_no_usable_words(description):
    with pytest.raises(ValueError, match="no words"):
        Topic(description)
