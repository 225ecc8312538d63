"""One table of scripts, checked against our reader and against Chromium."""

import asyncio
import gzip
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.async_api import Error, async_playwright

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.javascript import syntax
from scrapy_forager.pages.redirects import Kind, Redirect, may_redirect, page_redirect
from scrapy_forager.pages.urls import absolute
from support.browser import launch_options

URL = "http://site.test/dir/page?x=1"


@dataclass
class Unsure:
    """We stay on purpose, although Chromium leaves for this address."""

    chromium: str


STAY = None
GO = 'function go() { location = "/b" }'
JQUERY = '<script src="/jquery.js"></script>'

# A case is a script, or HTML if it starts with a tag.
CASES = {
    # Spellings
    "location": ('location = "/b"', "/b"),
    "window.location.href": ('window.location.href = "b"', "/dir/b"),
    "document.location": ("document.location = 'http://other.test/'", "http://other.test/"),
    "a chain of windows": ('self.top.parent.globalThis.document.location.href = "/b"', "/b"),
    "this": ('this.location = "/b"', "/b"),
    "subscripts": ('window["location"]["href"] = "/b"', "/b"),
    "replace": ('location.replace("/b")', "/b"),
    "assign, over lines and comments": ('window.location\n  .assign(/* new */ "/b")', "/b"),
    "optional chaining": ('window?.location?.replace("/b")', "/b"),
    "pathname": ('location.pathname = "/b"', "/b?x=1"),
    "search": ('location.search += "&y=2"', "?x=1&y=2"),
    "hostname": ('location.hostname = "other.test"', "http://other.test/dir/page?x=1"),
    "an alias": ('var l = window.location; l.href = "/b"', "/b"),
    "a destructured alias": ('const {location: l} = window; l.replace("/b")', "/b"),
    "a global var is the window's own": ('var location = "/b"', "/b"),
    "open in this window": ('window.open("/b", "_self")', "/b"),
    "an old comment wrapper": ('\n<!--\nlocation = "/b"\n//-->', "/b"),
    "the base element": ('<base href="/base/"><script>location = "b"</script>', "/base/b"),
    "a fragment is kept": ('location = "/b#part"', "/b#part"),
    # Values
    "constants": ('const a = "/b"; let c = a + "/" + 2 * 3; c += "x"; location = c', "/b/6x"),
    "constants across scripts": ('<script>const u = "/b"</script><script>location = u</script>', "/b"),
    "a property of the window": ('window.u = "/b"; location = u', "/b"),
    "an object": ('var c = {to: {"url": "/a"}}; c.to.url = "/b"; location = c.to.url', "/b"),
    "an array": ('var p = ["", "b"]; location = p.join("/") + p[1]', "/bb"),
    "a template": ("const n = 2; location = `/b\\x2f${n}${location.search}`", "/b/2?x=1"),
    "escapes": (r'location = "\/\x62\u0063\u{64}\145\ud83d\ude00"', "/bcde%F0%9F%98%80"),
    "text beyond ASCII": ('location = "/中文"', "/中文"),
    "its own address": (
        'location = location.protocol + "//m." + location.host + location.pathname + location.hash',
        "http://m.site.test/dir/page",
    ),
    "encoded": (
        'location = "/b?" + encodeURIComponent(location)',
        "/b?http%3A%2F%2Fsite.test%2Fdir%2Fpage%3Fx%3D1",
    ),
    "decoded": ('location = decodeURIComponent("%2Fb") + atob("Yw==")', "/bc"),
    "replaced text": ('location = document.URL.replace("dir", "new")', "/new/page?x=1"),
    "a plain pattern": (r'location = location.pathname.replace(/^\/DIR/i, "/new")', "/new/page"),
    "split": ('location = location.href.split("?")[0].toUpperCase()', "/DIR/PAGE"),
    "positions": (
        'p = location.pathname; location = p.substring(p.lastIndexOf("/"), 0)+p.slice(-2)+p.substr(1, 1)',
        "/dirged",
    ),
    "an unknown value": ("location = '/' + navigator.appName", Unsure("/Netscape")),
    "an undefined value": ("(function (u) { location = '/' + u })()", Unsure("/undefined")),
    "text beyond ASCII before the request": (f'if (window.x) {{ "{"中" * 30}" }} location = "/b"', "/b"),
    # Order
    "the last request wins": ('location = "/a"; location = "/b"', "/b"),
    "the address is still the old one": (
        'location = "/a"; location = "/b" + location.pathname',
        "/b/dir/page",
    ),
    "leaving stops the parser": ('<script>location = "/a"</script><script>location = "/b"</script>', "/a"),
    "a reload comes last": ('location = "/a"; location.reload()', STAY),
    "stop": ('location = "/b"; window.stop()', STAY),
    "after unknown calls": ('document.querySelector("html").focus(); location = "/b"', "/b"),
    "after a condition": ('if (window.x) location = "/a"; location = "/b"', "/b"),
    "after a loop": ('for (var i = 0; i < 3; i++) { if (i) break }; location = "/b"', "/b"),
    "after a guarded error": ('(function (o) { if (o) o.f(); location = "/b" })()', "/b"),
    "before an error": ('location = "/b"; null.x', "/b"),
    "after a script that failed": (
        '<script>throw 1</script><script>(</script><script>location = "/b"</script>',
        "/b",
    ),
    # Functions
    "a hoisted function": (f"go(); {GO}", "/b"),
    "arguments and defaults": ('function f(a, b = "c") { location = a + b }; f("/b")', "/bc"),
    "a returned value": ('const u = p => "/" + p; function v() { return u("b") }; location = v()', "/b"),
    "a closure": ('function f(u) { return () => location = u }; f("/b")()', "/b"),
    "a method": ('var o = {u: "/b", go() { location = this.u }}; o.go()', "/b"),
    "an IIFE given the window": ('!function (w) { w.location = "/b" }(window)', "/b"),
    "call": ('(function (u) { this.location = u }).call(window, "/b")', "/b"),
    "after a function that may return early": ('(() => { if (window.x) return })(); location = "/b"', "/b"),
    "after a recursion": ('function f(n) { if (n) f(n - 1) }; f(3); location = "/b"', "/b"),
    "try": ('try { location.replace("/b") } catch (e) { location = "/a" }', "/b"),
    "finally": ('try { null.x } catch (e) {} finally { location = "/b" }', "/b"),
    # Timers
    "a timer": ('setTimeout(function () { location = "/b" }, 20)', "/b"),
    "a timer's string": ("window.setTimeout(\"location.href='/b'\", '20')", "/b"),
    "a timer's arguments": ('setTimeout(u => location = u, 0, "/b")', "/b"),
    "a bound function": ('function f(u) { location = u }; setTimeout(f.bind(null, "/b"))', "/b"),
    "an interval": (f"{GO}; setInterval(go, 500)", "/b"),
    "a timer sees later values": ('var u = "/a"; setTimeout(() => location = u); u = "/b"', "/b"),
    "the sooner timer": (f'{GO}; setTimeout(() => location = "/a", 9000); setTimeout(go, 10)', "/b"),
    "a timer that only a click clears": (
        f'{GO}; var t = setTimeout(go, 20); document.addEventListener("click", () => clearTimeout(t))',
        "/b",
    ),
    "a cleared timer": (f"{GO}; var t = setTimeout(go, 20); clearTimeout(t)", STAY),
    "a timer that may be cleared": (
        f"{GO}; var t = setTimeout(go, 20); if (window.x) clearTimeout(t)",
        Unsure("/b"),
    ),
    "a long timer": (f"{GO}; setTimeout(go, 60 * 1000)", STAY),
    "an unknown delay": (f"{GO}; setTimeout(go, Math.random())", Unsure("/b")),
    "an app link and its fallback": (f'{GO}; location = "javascript:void 0"; setTimeout(go, 20)', "/b"),
    # Load handlers
    "onload": (f"{GO}; window.onload = go", "/b"),
    "a load listener": (f'{GO}; addEventListener("load", go)', "/b"),
    "DOMContentLoaded": (f'{GO}; document.addEventListener("DOMContentLoaded", go)', "/b"),
    "the last listener wins": (f'{GO}; addEventListener("load", () => location = "/a"); onload = go', "/b"),
    "a listener written in place": ('window.addEventListener("pageshow", () => location = "/b")', "/b"),
    "a listener's argument": ('document.addEventListener("click", null, location = "/b")', "/b"),
    "body onload": (f'<script>{GO}</script><body onload="go()">', "/b"),
    "a labelled handler": ('<body onload="javascript:location=&quot;/b&quot;; return false">', "/b"),
    "jQuery ready": (f"{JQUERY}<script>{GO}; jQuery(document).ready(go)</script>", "/b"),
    "jQuery's short form": (f'{JQUERY}<script>$(() => $(location).attr("href", "/b"))</script>', "/b"),
    "jQuery load": (f'{JQUERY}<script>{GO}; $(window).on("load", go)</script>', "/b"),
    "a replaced handler": (f"{GO}; onload = go; onload = null", STAY),
    "a removed listener": (f'{GO}; addEventListener("load", go); removeEventListener("load", go)', STAY),
    "the document has no load event": (f'{GO}; document.addEventListener("load", go)', STAY),
    "a listener that comes too late": (
        f'{GO}; onload = () => document.addEventListener("DOMContentLoaded", go)',
        STAY,
    ),
    # Conditions
    "if": ('if (window.x) location = "/b"', STAY),
    "a frame buster": ("if (top != self) top.location = self.location", STAY),
    "if and else": ('if (window.x) location = "/a"; else location = "/b"', Unsure("/b")),
    "a ternary": ('location = window.x ? "/a" : "/b"', Unsure("/b")),
    "before and": ('location.replace("/b") && 1', "/b"),
    "and": ('window.x && location.replace("/b")', STAY),
    "or": ('window.x || location.replace("/b")', Unsure("/b")),
    "while": ('while (window.x) location = "/b"', STAY),
    "for of": ('for (location.href of []) location = "/b"', STAY),
    "switch": ('switch (window.x) { case 1: location = "/b" }', STAY),
    "catch": ('try { null.x } catch (e) { location = "/b" }', Unsure("/b")),
    "a feature test": ('try { new ActiveXObject("x"); location = "/b" } catch (e) {}', STAY),
    "a conditional call": (f"{GO}; if (window.x) go()", STAY),
    "a conditional timer": (f"{GO}; if (window.x) setTimeout(go)", STAY),
    "a conditional handler": (f"{GO}; if (window.x) onload = go", STAY),
    "a conditional second request": ('location = "/a"; if (!window.x) location = "/b"', Unsure("/b")),
    "after a conditional return": ('(function () { if (!window.x) return; location = "/b" })()', STAY),
    "after a conditional throw": ('function f() { if (!window.x) throw 1 }; f(); location = "/b"', STAY),
    "after a labelled break": ('out: { if (!window.x) break out; location = "/b" }', STAY),
    "after await": ('(async () => { await new Promise(() => {}); location = "/b" })()', STAY),
    "a conditional value": ('var u = "/a"; if (!window.x) u = "/b"; location = u', Unsure("/b")),
    "a conditional result": (
        'function u() { if (!window.x) return "/b"; return "/a" }; location = u()',
        Unsure("/b"),
    ),
    "changed by a callback": ('var u = "/a"; [1].forEach(() => u = "/b"); location = u', Unsure("/b")),
    "changed by unknown code": (
        'var o = {u: "/a"}; Object.assign(o, {u: "/b"}); location = o.u',
        Unsure("/b"),
    ),
    "changed through a ternary": ('var o = {u: "/a"}; (1 ? o : 0).u = "/b"; location = o.u', Unsure("/b")),
    "changed through or": ('var o = {u: "/a"}; (o || 0).u = "/b"; location = o.u', Unsure("/b")),
    "a changed array": ('var p = ["/a"]; p.push("b"); location = p.join("")', Unsure("/ab")),
    "changed by eval": ('var u = "/a"; eval("u = \'/b\'"); location = u', Unsure("/b")),
    # Code that does not run
    "a click handler": (f"{GO}; document.onclick = go; addEventListener('click', go)", STAY),
    "an onclick attribute": ("<body onclick=\"location = '/b'\">", STAY),
    "an uncalled function": (GO, STAY),
    "a generator": ('(function* () { location = "/b" })()', STAY),
    "a class": ('class A { constructor() { location = "/b" } }', STAY),
    "a callback of unknown code": (f"{GO}; new Promise(() => {{}}).then(go)", STAY),
    "comments": ('// location = "/a"\n/* location = "/b" */', STAY),
    "a string": ("var s = 'location = \"/b\"'", STAY),
    "a template script": ('<script type="text/template">location = "/b"</script>', STAY),
    "after return": ('(function () { return; location = "/b" })()', STAY),
    "after throw": ('throw 1; location = "/b"', STAY),
    "after calling a string": ('var f = "x"; f(); location = "/b"', STAY),
    "after assigning to a constant": ('const c = 1; c = 2; location = "/b"', STAY),
    "a constant before its declaration": ('u; location = "/b"; const u = 1', STAY),
    "a syntax error": ('location = "/b"; }', STAY),
    "a return outside a function": ('location = "/b"; return', STAY),
    "a global let named location": ('window.location = "/b"; let location', STAY),
    # Other things named location
    "a local variable": ('(function () { location = "/b"; if (0) { var location } })()', STAY),
    "a block's variable": ('{ let location = "/a"; location = "/b" }', STAY),
    "a parameter": ('(function (location) { location = "/b" })()', STAY),
    "a property": ('var job = {}; job.location = "/b"', STAY),
    "a constructor's this": ('function Job() { this.location = "/b" }; new Job()', STAY),
    "this in strict mode": ('(function () { "use strict"; this.location = "/b" })()', STAY),
    "a variable named parent": ('var parent = {}; parent.location = "/b"', STAY),
    "an alias that is overwritten": ('var l = location; l = "/b"', STAY),
    "a string's replace": ('location.href.replace("dir", "b"); var l = location', STAY),
    # No other page
    "hash": ('location.hash = "b"', STAY),
    "a fragment": ('location = "#b"', STAY),
    "its own address again": ("location.href = location.href", STAY),
    "another window": ('open("/b", "_blank"); var l = location', STAY),
    # Scripts and refreshes
    "a script beats a refresh": (
        '<meta http-equiv=refresh content="0;/a"><script>location = "/b"</script>',
        "/b",
    ),
    "a refresh beats a timer": (
        f'<meta http-equiv=refresh content="0;/a"><script>{GO}; setTimeout(go, 9000)</script>',
        "/a",
    ),
    "the last of two refreshes": (
        '<meta http-equiv=refresh content="0;/a"><meta http-equiv=refresh content="0;/b">',
        "/b",
    ),
    "a refresh in noscript": (
        '<noscript><meta http-equiv=refresh content="0;/a"></noscript><script>location = "/b"</script>',
        "/b",
    ),
}


def html_of(case):
    return "<!doctype html>" + (case if case.startswith("<") else f"<script>{case}</script>")


def redirect_of(case):
    return page_redirect(URL, None, Page(html_of(case), URL))


@pytest.mark.parametrize(("case", "expected"), CASES.values(), ids=CASES)
def test_destination(case, expected):
    redirect = redirect_of(case)
    if isinstance(expected, str):
        assert redirect.url == absolute(expected, URL)
        assert may_redirect(html_of(case).encode())
    else:
        assert redirect is None


DELAYS = {
    "at once": ("go()", 0),
    "a negative delay": ("setTimeout(go, -5)", 0),
    "the longest wait": ("setTimeout(go, 10 * 1000)", 10),
    "too long": ("setTimeout(go, 10001)", None),
    "nested delays add up": ("setTimeout(() => setTimeout(go, 2500), 1e3)", 3.5),
    "nested delays add up to too long": ("setTimeout(() => setTimeout(go, 6000), 6000)", None),
}


@pytest.mark.parametrize(("script", "delay"), DELAYS.values(), ids=DELAYS)
def test_delay(script, delay):
    expected = None if delay is None else Redirect("http://site.test/b", Kind.JS, delay)
    assert redirect_of(f"{GO}; {script}") == expected


PADDING = f"/* {'x' * 50_000} */"
LONG_SCRIPTS = {
    "one that navigates is read": (f'{PADDING} location = "/b"', True),
    "one that does not is passed over": (f'{PADDING} u = "/b"</script><script>location = u', False),
    "data does not use up the budget": (f"{PADDING}</script><script>" * 5 + 'location = "/b"', True),
}


@pytest.mark.parametrize(("case", "leaves"), LONG_SCRIPTS.values(), ids=LONG_SCRIPTS)
def test_long_script(case, leaves):
    assert (redirect_of(case) is not None) == leaves


HOSTILE = {
    "endless recursion": "function f() { f() }; f(); go()",
    "calls that double": "function f0() {}"
    + "".join(f"function f{n + 1}() {{ f{n}(); f{n}() }}" for n in range(40))
    + "f40(); go()",
    "a string that doubles": 'var s = "ab";' + "s += s;" * 60 + "location = s",
    "a string that squares": 'var s = "aa";' + 's = s.replaceAll("a", s);' * 9 + "location = s",
    "a joined string that squares": 'var s = "a,a,a";' + 's = s.split(",").join(s);' * 9 + "location = s",
    "timers that breed": "function f() { setTimeout(f); setTimeout(f) }; f(); setTimeout(go, 1)",
    "a timer's string that repeats itself": 'var s = "setTimeout(s)"; setTimeout(s); setTimeout(go, 1)',
    "deep brackets": "location = " + "(" * 20_000 + "'/b'" + ")" * 20_000,
    "a deep pattern": "var " + "[" * 20_000 + "a" + "]" * 20_000 + " = b; go()",
    "a pattern that backtracks": f'location = "{"a" * 60}".replace(/(a+)+b/, "")',
    "an object that holds itself": "var o = {}; o.o = o; f(o); location = o",
    "a long string encoded over and over": f'var s = "{"é" * 9000}";' + "encodeURI(s);" * 500 + "go()",
    "many scripts": "</script><script>if (x) location = 1" * 20_000,
    "a huge script": "x = 1;" * 100_000 + "go()",
    "numbers beyond all bounds": 'location = "ab".slice(1e999 - 1e999, 1 / 0) + 1e999',
}


@pytest.mark.parametrize("script", HOSTILE.values(), ids=HOSTILE)
def test_hostile_script_is_given_up(script):
    assert redirect_of(f"{GO}; {script}") is None


def test_parser_gives_up_on_valid_code_that_it_would_scan_over_and_over():
    assert syntax.parse("a" + "/**/" * 20) is not None
    assert syntax.parse("a" + "/**/" * 20_000) is None


SCRIPTS = [case for case, _ in CASES.values() if not case.startswith("<")]
WORDS = sorted({word for script in SCRIPTS for word in script.split()})


@given(st.lists(st.sampled_from(SCRIPTS), max_size=6), st.data())
def test_mangled_scripts_never_raise(scripts, data):
    words = ";\n".join(scripts).split(" ")
    for position in data.draw(st.lists(st.integers(0, len(words) - 1), max_size=2)):
        words[position] = data.draw(st.sampled_from(WORDS) | st.text(max_size=3))
    redirect = redirect_of(" ".join(words))
    assert redirect is None or redirect.url == absolute(redirect.url)


def test_no_real_article_is_a_redirect(shared_data):
    files = list((shared_data / "articles").glob("*.html.gz"))
    pages = {file.name: Page(gzip.decompress(file.read_bytes()).decode(), URL) for file in files}
    assert len(pages) == 91
    assert [name for name, page in pages.items() if page_redirect(URL, None, page)] == []


# As much of jQuery as the cases use.
JQUERY_STAND_IN = """$ = jQuery = x => typeof x == "function" ? $().ready(x) : {
    ready: f => addEventListener("DOMContentLoaded", f),
    on: (event, f) => x.addEventListener(event, f),
    attr: (name, value) => x[name] = value,
}"""


class Site(BaseHTTPRequestHandler):
    """Answers for every host. A tab gets its case once, so that a reload ends on an empty page."""

    def do_GET(self):
        body, content_type = "", "text/html"
        if self.path == "/jquery.js":
            body, content_type = JQUERY_STAND_IN, "text/javascript"
        elif f"http://{self.headers['Host']}{self.path}" == URL:
            body = self.server.waiting.pop(self.headers["X-Tab"], "")
        self.send_response(200)
        self.send_header("Content-Type", f"{content_type}; charset=utf-8")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.waiting = {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


async def destination_in(tab, arrivals, *, leaves):
    """Where the tab goes from the case; None if it stays."""
    with suppress(Error):  # The page's own navigation may interrupt ours.
        await tab.goto(URL, wait_until="commit")
    while await arrivals.get() != URL:
        pass
    if leaves:
        return await arrivals.get()
    with suppress(Error):
        # On the page's clock, so that it fires after the page's short timers.
        await tab.evaluate("new Promise(done => setTimeout(done, 60))")
    reached = tab.url
    # A reload that is still under way must not take the next case.
    while tab.url != "about:blank" and not tab.is_closed():
        with suppress(Error):
            await tab.goto("about:blank", wait_until="commit")
    while not arrivals.empty():
        arrivals.get_nowait()
    return None if reached.partition("#")[0] == URL else reached


async def browse(site, expected):
    names, found = iter(CASES), {}

    async def work(context, tab_id):
        tab = await context.new_page()
        await tab.set_extra_http_headers({"X-Tab": tab_id})
        arrivals = asyncio.Queue()
        tab.on("framenavigated", lambda frame: arrivals.put_nowait(frame.url))
        for name in names:
            site.waiting[tab_id] = html_of(CASES[name][0])
            found[name] = "Chromium never arrived"
            with suppress(TimeoutError):
                async with asyncio.timeout(30):
                    found[name] = await destination_in(tab, arrivals, leaves=bool(expected[name]))
            assert tab_id not in site.waiting, f"{name} was not loaded"

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(**launch_options(f"MAP * 127.0.0.1:{site.server_port}"))
        context = await browser.new_context()
        await asyncio.gather(*(work(context, str(tab_id)) for tab_id in range(3)))
        await browser.close()
    return found


def test_chromium_agrees_with_the_table(site):
    targets = {name: getattr(target, "chromium", target) for name, (_, target) in CASES.items()}
    expected = {name: target and absolute(target, URL) for name, target in targets.items()}
    assert asyncio.run(browse(site, expected)) == expected
