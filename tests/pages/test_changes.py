from datetime import date

import pytest

from scrapy_forager.pages.changes import has_changed, incidental_links, is_retitled
from scrapy_forager.pages.document import Page
from support.sites import prose

TODAY = date(2031, 3, 1)
AD = '<div class="x"><a href="https://shop.example/?{0}">{0}</a></div>'


def article(inset):
    return Page(
        "<title>Harbour plan</title><nav><a href=/>Home</a></nav><main><article><h1>Harbour plan</h1>"
        f"<p>{prose('a', 80)}</p><div>{inset}</div><p>{prose('b', 80)}</p></article></main>",
        "https://news.test/plan",
    )


def listing(*titles, extra=""):
    items = "".join(f'<li><a href="/{title}">{prose(title, 8)}</a>' for title in titles)
    return Page(f"<title>News</title><main><h1>News</h1><ul>{items}</ul>{extra}</main>", "https://news.test/")


SAME = {
    "markup": ("It is <b>open</b> now.", "It is <em class=x>open</em>\n now."),
    "paragraphs joined": ("<p>It is open.</p><p>Come in.</p>", "<p>It is open. Come in.</p>"),
    "Chinese paragraphs joined": ("<p>今天开放。</p><p>欢迎。</p>", "<p>今天开放。欢迎。</p>"),
    "views": ("999 views", "1.2K views"),
    "a first comment": ("No comments", "1 comment"),
    "a byline": ("By A. Writer | 59 minutes ago | Views: 12", "By A. Writer | an hour ago | Views: 1,300"),
    "a byline as a sentence": ("Posted by the desk 5 minutes ago.", "Posted by the desk 2 hours ago."),
    "just now": ("Updated just now", "Updated 3 min ago"),
    "comments in brackets": ("Comments (3)", "Comments (14)"),
    "a counter as a sentence": ("This page has been viewed 9 times.", "This page has been viewed 12 times."),
    "a visitor's number": ("You are visitor number 10442.", "You are visitor number 10501."),
    "a counter after a sentence": ("It is open. Views: 3", "It is open. Views: 4"),
    "a clock": ("2030-01-31 23:59:58", "2030-02-01 00:00:03"),
    "an ISO clock": ("2030-01-31T23:59:58+00:00", "2030-02-01T00:00:03+00:00"),
    "a clock with names": ("Mon, 31 Jan 2030 23:59:58 GMT", "Tue, 01 Feb 2030 00:00:03 GMT"),
    "a stamp": ("Last updated: 31 January 2030, 9:15 pm", "Last updated: 1 February 2030, 8:00 am"),
    "a stamp as a sentence": ("Page generated at 10:15:01.", "Page generated at 11:16:02."),
    "today's date": ("Friday, February 28, 2031", "Saturday, March 1, 2031"),
    "a marked clock": ("<span id=clock>10:15</span>", "<span id=clock>11:16</span>"),
    "a marked counter": ("Luettu <i class=viewCount>7</i> kertaa", "Luettu <i class=viewCount>19</i> kertaa"),
    "Chinese": ("来源：本站 5分钟前 阅读：998 评论(3)", "来源：本站 2小时前 阅读：1.2万 评论(15)"),
    "a counter after a time": (
        "发布时间：2024-01-01 10:00 点击数：12",
        "发布时间：2024-01-01 10:00 点击数：40",
    ),
    "a counter after a year": ("3 May 2024 Views: 12", "3 May 2024 Views: 40"),
    "icons": ("👁 12 💬 3", "👁 40 💬 5"),
    "counters of this story": tuple(f"This story has {n} views and {n} comments." for n in (12, 40)),
    "Chinese count": ("浏览次数：12次", "浏览次数：40次"),
    "Chinese sentence": ("本文已被浏览 12 次。", "本文已被浏览 40 次。"),
    "Chinese clock": ("当前时间：2030年1月31日 星期四 10:15", "当前时间：2030年2月1日 星期五 09:00"),
    "Japanese": ("3分前 閲覧数 12", "1時間前 閲覧数 80"),
    "Korean": ("3분 전 조회수 12", "1시간 전 조회수 80"),
    "German": ("vor 5 Minuten · 1.204 Aufrufe", "vor einer Stunde · 1.310 Aufrufe"),
    "French": ("il y a 5 minutes, 1 204 vues", "il y a 2 heures, 1 310 vues"),
    "Spanish": ("hace 5 minutos - 3 comentarios", "hace 2 días - 4 comentarios"),
    "Russian": ("5 минут назад, 21 просмотр", "2 часа назад, 25 просмотров"),
    "a hit counter": ("Hit counter: 12", "Hit counter: 40"),
    "a numbered visitor": ("Visitor #12", "Visitor #40"),
    "a box named counter": ("<span class=counter>12</span>", "<span class=counter>40</span>"),
    "the time of serving": ("Served at 10:15:01 UTC.", "Served at 10:15:09 UTC."),
    **{
        f"an ad marked {mark}": (f"<p {mark}>{prose(1, 60)}</p>", f"<p {mark}>{prose(2, 60)}</p>")
        for mark in ("class=adbox", "id=topad", "data-ad-slot=3", "aria-label=Advertisement")
    },
    "an ad's box": ("<p class=ad>Buy boots.</p>", "<p class=ad>Fly south for less.</p>"),
    "an ad that says so": ("Advertisement: Buy boots.", "Sponsored: Fly south for less."),
    "an ad that goes": ("【广告】好靴子，买一送一。", ""),
    "an ad under a heading": ("<p>Anzeige<p>Stiefel kaufen.", "<p>Anzeige<p>Billig in den Süden fliegen."),
    "an ad in a paragraph": ("Open. <i class=ad>Buy boots</i> Go.", "Open. <i class=ad>Fly south</i> Go."),
    "an ad marked in Chinese": ("<p class=guanggao>好靴子。</p>", "<p class=guanggao>机票特价。</p>"),
    "a lone link": (AD.format("Buy boots"), AD.format("Fly south for less")),
    "a pitch and a link": (
        'The boots that last a lifetime. <a href="//a.example">Shop</a>',
        'Fly south for less this winter. <a href="//b.example">Book now</a>',
    ),
    "an aside": ("<aside>Boots last a lifetime.</aside>", "<aside>Fly south for less.</aside>"),
    "a related link": ('Read also: <a href="/a">Ferry delayed</a>', 'Read also: <a href="/b">New mayor</a>'),
}
CHANGED = {
    "a word": ("The plan was approved.", "The plan was rejected."),
    "a space in a word": ("They live a part.", "They live apart."),
    "a figure": ("It costs 12 million.", "It costs 13 million."),
    "a decimal point": ("It rose by 1.5 metres.", "It rose by 15 metres."),
    "a date": ("Work starts on 3 May 2031.", "Work starts on 8 May 2031."),
    "a date that becomes today's": ("Work starts on 3 May 2031.", "Work starts on 1 March 2031."),
    "a time": ("The hearing starts at 10:30.", "The hearing starts at 11:30."),
    "a time with seconds": ("The winner finished in 2:03:59.", "The winner finished in 2:03:58."),
    "comments in a sentence": ("The plan drew 300 comments.", "The plan drew 400 comments."),
    "comments in a list": ("<li>300 comments from residents", "<li>400 comments from residents"),
    "years ago in a sentence": ("It closed 5 years ago.", "It closed 6 years ago."),
    "an update in a sentence": ("The old law was updated in 2019.", "The old law was updated in 2021."),
    "an update in a short sentence": ("It was updated in 2019.", "It was updated in 2021."),
    "a figure in an update": ("Update: 12 injured", "Update: 13 injured"),
    "a labelled figure": ("Injured: 12", "Injured: 13"),
    "a labelled date": ("Deadline: 3 May 2031", "Deadline: 8 May 2031"),
    "the time of a meal": ("Served at 12:00", "Served at 13:00"),
    "a box that only sounds like an ad": ("<p class=address>1 Quay Road", "<p class=address>2 Quay Road"),
    "opening hours": ("Open 9:00–17:00", "Open 9:00–18:00"),
    "a price": ("$12", "$14"),
    "cells that swap": ("<p>A<p>1<p>B<p>2", "<p>A<p>2<p>B<p>1"),
    "a cell that is a time": (
        "<p>Runner<p>2:03:59<p>Other<p>2:05:00",
        "<p>Runner<p>2:03:58<p>Other<p>2:05:00",
    ),
    "a word beside a counter": ("By the desk | 12 views", "By the editor | 13 views"),
    "a word beside a marked ad": ("Open. <i class=ad>Boots</i>", "Shut. <i class=ad>Flights</i>"),
    "a Chinese character": ("会议通过了方案。", "会议否决了方案。"),
    "a Chinese figure": ("该方案共收到300条评论。", "该方案共收到400条评论。"),
    "a Chinese date": ("工程将于5月3日开工。", "工程将于5月8日开工。"),
    "a field in Drupal": ("<p class=views-field>Open until 3 May", "<p class=views-field>Open until 8 May"),
    "a figure in a linked sentence": tuple(AD.format(f"The war ended in {year}.") for year in (1982, 1983)),
    "a price in a link": (AD.format("Get the pump for $649"), AD.format("Get the pump for $599")),
    "a figure that a counter elsewhere shows": tuple(f"<p>It has {n} piers.<p class=views>3" for n in (2, 3)),
    "a figure that an ad shows": tuple(f"<p>Piers<p>{n}<p class=ad>3 for 1" for n in (2, 3)),
    "a new paragraph": ("", "The vote is delayed."),
    "a lost paragraph beside an ad": (f"<p>It is open.</p>{AD.format('Boots')}", AD.format("Fly south")),
    "a new link": ("", '<a href="/report">The full report</a>'),
    "a word in a link": ('<a href="/r">The anual report</a>', '<a href="/r">The annual report</a>'),
    "a word in an aside": (
        "<aside>The pier is 40 metres long.</aside>",
        "<aside>The pier is 45 metres long.</aside>",
    ),
}


@pytest.mark.parametrize(("before", "after"), SAME.values(), ids=SAME)
def test_what_moves_by_itself_is_no_change(before, after):
    assert not has_changed(article(before).text, article(after), TODAY)


@pytest.mark.parametrize(("before", "after"), CHANGED.values(), ids=CHANGED)
def test_an_edit_is_a_change(before, after):
    assert has_changed(article(before).text, article(after), TODAY)


def test_a_figure_in_a_headline_is_no_counter():
    before, after = (
        Page(
            f"<title>Plan draws {n} comments</title><h1>Plan draws {n} comments</h1><p>{prose('a')}",
            "http://a.test/",
        )
        for n in (300, 400)
    )
    assert has_changed(before.text, after, TODAY)


def test_a_listing_changes_with_its_entries_and_not_with_its_ads():
    before = listing(*"abcd", extra=AD.format("Buy boots")).text
    assert has_changed(before, listing(*"eabc", extra=AD.format("Buy boots")), TODAY)
    assert not has_changed(before, listing(*"abcd", extra=AD.format("Fly south for less")), TODAY)


def test_incidental_links():
    page = article(
        '<a href="/own">own</a><a rel=sponsored href="/paid">x</a>'
        '<div class="adSlot"><a href="/click?1">x</a></div>'
        '<ul id=related-posts><li><a href="/other">x</a></ul>'
    )
    assert incidental_links(page) == {f"https://news.test/{path}" for path in ("paid", "click?1", "other")}


TITLES = {
    "the same": ("Ferry returns", "Ferry returns", False),
    "a word": ("Ferry returns", "Ferry sinks", True),
    "a figure": ("3 hurt on the ferry", "4 hurt on the ferry", True),
    "a first title": ("", "Ferry returns", True),
    "a counter": ("Ferry returns | 12 comments", "Ferry returns | 13 comments", False),
    "unread messages": ("Ferry forum", "(3) Ferry forum", False),
    "the day's date": ("Tides, 2 May 2026", "Tides, 9 May 2026", False),
    "another date": ("Tides, 2 May 2026", "Tides, 20 May 2026", True),
}


@pytest.mark.parametrize(("before", "after", "expected"), TITLES.values(), ids=TITLES)
def test_an_edit_to_the_title_alone(before, after, expected):
    page = Page(f"<title>{after}</title>", "http://site.test/")
    assert is_retitled(before, page, date(2026, 5, 9)) is expected
