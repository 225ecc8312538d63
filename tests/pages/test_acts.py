import pytest

from scrapy_forager.pages.acts import act_in_address
from scrapy_forager.pages.document import Page

SITE = "https://example.com"
LOGOUTS = """
    /wp-login.php?action=logout&_wpnonce=0a1b2c3d4e /logout /users/sign_out /accounts/logout/?next=/
    /Logout.aspx /?logout /wiki/Special:UserLogout /index.php?title=Special:UserLogout&returnto=A
    /my-account/customer-logout/ /ucp.php?mode=logout /index.php?route=account/logout /blog/logout /abmelden
    /d%C3%A9connexion /?page=logout /blog/accounts/logout/ /news/users/sign_out /logout;jsessionid=AB12
    /app/Logout /support/logout
"""
ACTS = """
    /x?csrf_token=a /x?sesskey=abc /x?token=9f8e7d6c5b /x?0123456789abcdef0123456789abcdef=1 /posts/7/delete
    /delete/7 /account/delete /settings/delete-account /deleteWidget?id=3 /delete_photo.php?id=3
    /?add-to-cart=5 /cart/add/5 /cart/add /vote?id=3 /blog/7/upvote /post.php?post=3&action=trash
    /?do=deleteall /orders/7/cancel /eintrag/7/l%C3%B6schen /articles/7/delete /post-new.php
    /post-new.php?type=page
    /newsletter/unsubscribe /blog/my-trip/delete/ /articles/my-trip/upvote /blog/delete?slug=my-trip
    /docs/delete?id=7 /Account/Delete /app/Delete?id=7 /app/DeleteAccount /cart/?remove_coupon=x
    /viewtopic.php?t=2&watch=topic&hash=1a2b3c4d /viewtopic.php?t=2&bookmark=1&hash=1a2b3c4d
    /index.php?hash=1a2b3c4d&mark=forums /?mark_notification=3&hash=1a2b3c4d /x?_ajax_nonce=a /x?myNonce=a
"""
PAGES = """
    / /docs/how-to-delete-a-user /how-to-log-out /docs/logout /help/delete-account /docs/api/delete
    /remove-stains /manual/sql-delete.html /2024/01/delete-files/ /2024/01/vote/ /wiki/Vote /tag/delete
    /search?q=logout /cart /list?pageToken=9f8e7d6c5b /coins?token=bitcoin /docs?topic=csrf /order/7
    /comment/7 /watch?v=7 /login /index.php?title=A&action=history /questions/7/delete-a-branch
    /list?sort=vote /news/7/vote-counting /index.php/Vote /w/Delete /wiki/Vote?oldid=5 /wiki/API/Delete
    /docs/api/users/delete?lang=py /blog/tag/delete /blog/vote /voir?annonce=77 /voir?id_annonce=12345678
    /whats-new.php /products_new.php /commit?hash=1a2b3c4d /file?key=9f8e7d6c5b /cars?mark=fiat
"""
LINKS = {
    "another method": ('<a href="/p/7" data-method="delete">x</a>', True),
    "the method GET": ('<a href="/p/7" data-method="get">x</a>', False),
    "a plain link beside another method": (
        '<a href="/p/7">Show</a><a href="/p/7" data-method=put>x</a>',
        False,
    ),
    "a confirmation": ('<a href="/p/7" data-confirm="Sure?">x</a>', True),
    "a confirmation beside a plain link": (
        '<a href="/p/7" data-confirm="?">x</a><a href="/p/7">Go</a>',
        True,
    ),
    "a confirm handler": ('<a href="/p/7" onclick="return confirm(\'Sure?\')">x</a>', True),
    "rel": ('<a href="/p/7" rel="nofollow logout">x</a>', True),
    "rel=follow": ('<a href="/p/7" rel="follow">x</a>', False),
    "a verb": ('<a href="/p/7">Delete this post</a>', True),
    "a name beside it": ('<a href="/p/7">Log out (ann)</a>', True),
    "an icon": ('<a href="/p/7" aria-label="Sign out"><svg></svg></a>', True),
    "German": ('<a href="/p/7">In den Warenkorb</a>', True),
    "Chinese": ('<a href="/p/7">退出登录</a>', True),
    "a title": ('<a href="/p/7">How to delete a user</a>', False),
    "a Chinese title": ('<a href="/p/7">如何删除一个用户</a>', False),
    "an entry of a manual": ('<a href="/docs/sql/del">DELETE</a>', False),
    "a verb for an article": ('<a href="/how-to-log-out">Log out</a>', False),
    "an article named by a verb": ('<a href="/index.php?title=Vote">Vote</a>', False),
    "such a name in the path": ('<a href="/index.php/Delete">delete</a>', False),
    "a verb with something to act on": ('<a href="/x.php?title=Vote&poll=7">Vote</a>', True),
    "a logout needs nothing to act on": ('<a href="/x.php?id=Logout">Logout</a>', True),
    "a section": ('<a href="/p/7#out">Log out</a>', False),
    "a script's stand-in": ('<a href="#" onclick="confirm(1)">Delete</a><a href="/">Log out</a>', False),
    "Cancel only leads back": ('<a href="/p/7">Cancel</a>', False),
}


@pytest.mark.parametrize("path", (LOGOUTS + ACTS).split())
def test_an_address_acts(path):
    assert act_in_address(SITE + path).logs_out == (path in LOGOUTS.split())


@pytest.mark.parametrize("path", PAGES.split())
def test_an_address_is_a_page(path):
    assert act_in_address(SITE + path) is None


@pytest.mark.parametrize(("html", "acts"), LINKS.values(), ids=LINKS)
def test_a_link(html, acts):
    assert bool(Page(html, f"{SITE}/here").acts) == acts
