"""One file, so that its tests share a browser."""

import os
import select
import socket
import subprocess
import sys
import time
from concurrent.futures import Future
from pathlib import Path
from signal import SIGINT
from threading import Event

import psutil
import pytest

from scrapy_forager.browser.bounds import Bounds
from scrapy_forager.browser.chromium import Browser
from scrapy_forager.browser.messages import LaunchError, RenderError
from support.rendering import HOME, Site, new_browser, resource, scripted


@pytest.fixture(scope="module")
def browser():
    browser = new_browser(bounds=Bounds(pages=2, requests=40, memory=600 << 20, characters=200_000))
    yield browser
    browser.close()


def redirect(to):
    return resource("", ("Location", to), status=302)


FILES = {
    "word": "walrus",
    "moved": redirect("/moved-again"),
    "moved-again": redirect("/word"),
    "unread": resource("x" * 3_000_000, ("Cache-Control", "no-store")),
    "worker.js": "fetch('/moved').then(answer => answer.text()).then(postMessage)",
    "module.js": "export default 'walrus'",
    "inner/frame": "<title>Frame</title><a href=next>walrus</a>",
    "sandboxed": scripted("show(await get('http://open.test/'))"),
    "http://docs.example.com/": scripted("show(await get('/word'))"),
    "http://docs.example.com/word": "walrus",
    "http://open.test/": resource(
        "walrus", ("Access-Control-Allow-Origin", "*"), ("Access-Control-Allow-Headers", "*")
    ),
    "http://closed.test/": "walrus",
}
TALL = "<div style='height:4000px'></div>"
SEEN = "new IntersectionObserver(([seen]) => seen.isIntersecting && get('/word').then(show)).observe(end);"
JSON_POST = "{method: 'POST', body: '{}', headers: {'Content-Type': 'application/json'}}"

WHOLE = {
    "a timer": scripted("setTimeout(show, 1500, 'walrus')"),
    "timers that go on adding": scripted(
        "let n = 0; (function add() { show(++n < 6 ? '.' : 'walrus'); n < 6 && setTimeout(add, 2000) })()"
    ),
    "an animation frame": scripted("requestAnimationFrame(() => get('/word').then(show))"),
    "redirects": scripted("show(await get('/moved'))"),
    "a module": scripted("show((await import('/module.js')).default)"),
    "a worker": scripted("new Worker('/worker.js').onmessage = message => show(message.data)"),
    "an answer that is never read": scripted(
        "window.kept = await fetch('/unread'); setTimeout(show, 900, 'walrus')"
    ),
    "a clock": scripted("setInterval(() => document.title = Date.now(), 50); show('walrus')"),
    "a ticker that grows": scripted("setInterval(show, 500, 'walrus')"),
    "polling without a pause": scripted("for (;;) out.textContent = await get('/word')"),
    "dialogs": scripted("alert(1); confirm(1) || prompt(1) || show('walrus')"),
    "an observer half way down": scripted(f"onload = () => {{ {SEEN} }}") + f"{TALL}<p id=end>.</p>{TALL}",
    "a scroll event": scripted("onscroll = () => scrollY > 2000 && show('walrus')") + TALL,
    "an inner scroller": scripted(f"onload = () => {{ {SEEN} }}")
    + f"<div style='height:500px;overflow:auto'>{TALL}<p id=end>.</p></div>",
    "an endless list": scripted(
        "onscroll = () => { show('walrus'); out.style.height = scrollY + 2000 + 'px' }"
    )
    + TALL,
    "a frame of a sibling host": "<iframe src='http://docs.example.com/'></iframe>",
    "a sandboxed frame": "<iframe sandbox=allow-scripts src=/sandboxed></iframe>",
    "another origin that allows it": scripted(f"show(await get('http://open.test/', {JSON_POST}))"),
    "another origin that does not": scripted("get('http://closed.test/').catch(() => show('walrus'))"),
    "spoilt prototypes": scripted(
        "show('walrus'); Object.defineProperty(Node.prototype, 'childNodes', {get() { for (;;); }});"
        "String.prototype.replace = requestAnimationFrame = () => { throw 1 }"
    ),
    "fields named as properties": "<form><input name=childNodes><input name=attributes>walrus</form>",
    "leaving for no address": scripted("show('walrus'); location = 'about:blank'"),
    "going back": scripted("history.back(); setTimeout(show, 500, 'walrus')"),
    "a form that posts itself": "<form method=post action=/word>walrus</form>"
    "<script>document.forms[0].submit()</script>",
}


@pytest.mark.parametrize("html", WHOLE.values(), ids=WHOLE)
def test_page_is_whole(browser, html):
    rendered = Site(FILES).render(browser, html)
    assert "walrus" in rendered.html
    assert rendered.navigation is None


def test_another_origin_is_asked_before_it_is_sent_json(browser):
    site = Site(FILES)
    site.render(browser, scripted(f"get('http://closed.test/', {JSON_POST}).catch(show)"))
    assert [request.method for request in site.asked] == ["OPTIONS"]


WRITTEN = {
    "slots are in place": (
        "<p><template shadowrootmode=open>a<slot name=x>no</slot><slot name=y>c</slot></template>"
        "<b slot=x>b</b><i>unslotted</i></p>",
        '<p>a<b slot="x">b</b>c</p>',
    ),
    "a frame's links are absolute": (
        "<iframe src=/inner/frame></iframe>",
        f'<div><a href="{HOME}inner/next">walrus</a></div>',
    ),
    "noscript is dropped": ("<noscript>Enable it</noscript>é &lt;", "é &lt;"),
    "JSON-LD is kept": (
        "<script type=application/ld+json>{}</script>",
        '<script type="application/ld+json">{}</script>',
    ),
    "other scripts are emptied": ("<script>1</script>", "<script></script>"),
    "what is hidden stays": ("<p hidden>a<br></p>", '<p hidden="">a<br></p>'),
}


@pytest.mark.parametrize(("html", "expected"), WRITTEN.values(), ids=WRITTEN)
def test_snapshot(browser, html, expected):
    assert f"<body>.{expected}</body>" in Site(FILES).render(browser, f"<body>.{html}").html


LEAVING = {
    "a script": (scripted("setTimeout(() => location = '/next#/a', 1000)"), "next#/a"),
    "a script in the head": ("<script>location.replace('/next')</script>", "next"),
    "a refresh": ("<meta http-equiv=refresh content='1;url=/next'>", "next"),
    "a form": (
        "<form action=/next><input name=q value=1></form><script>document.forms[0].submit()</script>",
        "next?q=1",
    ),
}


@pytest.mark.parametrize(("html", "expected"), LEAVING.values(), ids=LEAVING)
def test_navigation_is_reported_and_not_loaded(browser, html, expected):
    site = Site()
    assert site.render(browser, html).navigation == HOME + expected
    assert not site.asked


def test_route_is_the_one_before_scrolling(browser):
    html = scripted("show(location.hash); location.hash = '/b'; onscroll = () => location.hash = '/c'") + TALL
    rendered = Site().render(browser, html, HOME + "#/a")
    assert ("#/a" in rendered.html, rendered.url) == (True, HOME + "#/b")


def test_reload_carries_the_cookie(browser):
    site = Site({"": "walrus"})
    assert "walrus" in site.render(browser, scripted("document.cookie = 'a=1'; location.reload()")).html
    assert [(each.kind, dict(each.headers)["Cookie"]) for each in site.asked] == [("frame", "a=1")]


def test_reloads_are_bounded(browser):
    site = Site({"": scripted("location.reload()")})
    site.render(browser, site.files[""])
    assert site.paths() == ["", ""]


def test_what_is_fetched(browser):
    site = Site(
        {"a.css": "@font-face {font-family: f; src: url(/font)} body {font-family: f; background: url(/bg)}"}
    )
    html = scripted(
        """navigator.sendBeacon('/beacon'); new EventSource('/events'); fetch('/put', {method: 'PUT'});
        fetch('/post', {method: 'POST', body: new Uint8Array([0, 255])}); open('/pop-up');
        new SharedWorker('/shared.js');"""
    )
    html += """text<link rel=stylesheet href=/a.css><script src=/a.js></script>
        <img src=/img><video src=/video></video>
        <link rel=prefetch href=/prefetch><link rel=manifest href=/manifest><link rel=icon href=/icon>
        <iframe src=http://other.test/></iframe>"""
    site.render(browser, html)
    assert {(each.url.removeprefix(HOME), each.kind, each.body) for each in site.asked} == {
        ("a.css", "style", b""),
        ("a.js", "script", b""),
        ("post", "data", b"\0\xff"),
    }


WAYS_OUT = {
    "fetch": "fetch('http://TCP/')",
    "a redirect": "fetch('/out')",
    "a WebSocket": "new WebSocket('ws://TCP/')",
    "a worker": """new Worker(URL.createObjectURL(new Blob(["fetch('http://TCP/'); new WebSocket('ws://TCP/')"])))""",
    "WebTransport": "new WebTransport('https://UDP/')",
    "WebRTC": """
        const servers = ['stun:UDP', 'turn:UDP', 'turn:TCP?transport=tcp'];
        const iceServers = [{urls: servers, username: 'a', credential: 'b'}];
        window.peer = new RTCPeerConnection({iceServers, iceCandidatePoolSize: 1});
        peer.createDataChannel('a'); peer.setLocalDescription()""",
    "a service worker": "ServiceWorkerContainer.prototype.register.call(navigator.serviceWorker, '/sw.js')",
    "a shared worker": "new SharedWorker('/sw.js')",
    "a download": "Object.assign(document.createElement('a'), {href: '/file', download: 'a'}).click()",
    "a pop-up": "open('http://TCP/')",
    "a beacon": "navigator.sendBeacon('http://TCP/')",
    "hints": """for (const rel of ['preconnect', 'dns-prefetch', 'prefetch', 'prerender'])
        out.append(Object.assign(document.createElement('link'), {rel, href: 'http://TCP/'}))""",
    "speculation rules": """const urls = [{urls: ['http://TCP/next']}];
        out.append(Object.assign(document.createElement('script'),
            {type: 'speculationrules', text: JSON.stringify({prefetch: urls, prerender: urls})}))""",
    "a report": "eval('1')",
}


@pytest.mark.parametrize("code", WAYS_OUT.values(), ids=WAYS_OUT)
def test_nothing_arrives(browser, code):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        here, datagrams = (f"127.0.0.1:{each.getsockname()[1]}" for each in (tcp, udp))
        # The listener is the page's own origin, and a secure one, so no rule of the web protects it.
        home = f"http://{here}/"
        site = Site({f"{home}out": redirect("/end"), f"{home}wait": "."}, delay=0.3)
        code = code.replace("TCP/", f"{here}/").replace("TCP?", f"{here}?").replace("UDP", datagrams)
        html = scripted(f"try {{ {code} }} catch {{}}; await get('/wait'); show('tried')")
        policy = (
            "Content-Security-Policy-Report-Only",
            "script-src 'unsafe-inline' blob: 'self'; report-uri /report",
        )
        assert "tried" in browser.render(home, resource(html, policy), site.fetch).result(120).html
        assert select.select([tcp, udp], [], [], 0)[0] == []


def test_files_are_not_read(browser, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("walrus")
    site = Site({"out": redirect(secret.as_uri())})
    html = scripted(f"get('{secret.as_uri()}').then(show); get('/out').then(show)")
    html += f"<iframe src='{secret.as_uri()}'></iframe><iframe src=/out></iframe>"
    assert "walrus" not in site.render(browser, html).html
    assert set(site.paths()) == {"out"}


def test_page_sees_nothing_of_earlier_ones(browser):
    html = scripted(
        """const databases = await indexedDB.databases();
        show(JSON.stringify([localStorage.a, sessionStorage.a, document.cookie, name, databases]));
        const keep = () => {
            localStorage.a = sessionStorage.a = name = 1; document.cookie = 'a=1; domain=example.com'
        };
        keep(); onpagehide = keep; indexedDB.open('a')"""
    )
    for _ in range(2):
        assert '[null,null,"","",[]]' in Site().render(browser, html).html


COSTLY = {
    "buffers": ("for (const kept = []; ; ) kept.push(new Uint8Array(1e7).fill(1))", "too much memory"),
    "a large document": ("show('x '.repeat(150000))", "too large"),
}


@pytest.mark.parametrize(("code", "clause"), COSTLY.values(), ids=COSTLY)
def test_costly_page_costs_only_itself(browser, code, clause):
    other = Site(FILES, delay=1).start(browser, scripted("show(await get('/word'))"))
    with pytest.raises(RenderError, match=clause):
        Site().render(browser, scripted(code))
    assert "walrus" in other.result(120).html


def held(browser):
    """A page that is in flight, and whose request is answered only when it is asked again."""
    asked = Event()

    def fetch(request):
        if asked.is_set():
            return Site(FILES).fetch(request)
        asked.set()
        return Future()

    page = browser.render(HOME, resource(scripted("show(await get('/word'))")), fetch)
    assert asked.wait(60)
    return page


def test_bounds_deaths_and_closing():
    before = set(psutil.Process().children())
    browser = new_browser(bounds=Bounds(script_seconds=3, answer_seconds=2))
    try:
        slow = Site(FILES, delay=2).start(
            browser,
            scripted("await get('/word'); show(await get('/word', {signal: AbortSignal.timeout(500)}))"),
        )
        with pytest.raises(RenderError, match="a script did not end"):
            Site().render(browser, scripted("for (;;);"))
        assert "walrus" in slow.result(120).html

        for victim in (lambda driver: driver.children()[0], lambda driver: driver):
            page = held(browser)
            (driver,) = set(psutil.Process().children()) - before
            victim(driver).kill()
            assert "walrus" in page.result(120).html

        page = held(browser)
    finally:
        browser.close()
    with pytest.raises(RenderError, match="closed"):
        page.result(10)
    assert set(psutil.Process().children()) <= before


CRAWL = """
import signal
from support.rendering import *
signal.signal(signal.SIGINT, lambda *_: None)
browser = new_browser()
while True:
    print("walrus" in Site().render(browser, scripted("show('walrus')")).html, flush=True)
    input()
"""


def test_browser_outlives_ctrl_c_but_not_the_crawl():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    tests = Path(__file__).parents[1]
    command = [sys.executable, "-c", f"import sys; sys.path.append({str(tests)!r})\n{CRAWL}"]
    with subprocess.Popen(command, start_new_session=True, **pipes) as crawl:
        try:
            assert crawl.stdout.readline() == "True\n"
            (driver,) = psutil.Process(crawl.pid).children()
            (chromium,) = driver.children()
            os.killpg(crawl.pid, SIGINT)
            crawl.stdin.write("\n")
            assert crawl.stdout.readline() == "True\n"
            assert driver.children() == [chromium]
            started = [driver, *driver.children(recursive=True)]
            profile = next(word for word in chromium.cmdline() if "--user-data-dir=" in word)
        finally:
            crawl.kill()
    deadline = time.monotonic() + 60
    while any(map(is_alive, started)):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert not Path(profile.partition("--user-data-dir=")[2].split()[0]).exists()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_program_that_is_no_browser():
    browser = Browser(sys.executable, "forager-test")
    with pytest.raises(LaunchError, match="cannot be started"):
        Site().render(browser, "")
    browser.close()
