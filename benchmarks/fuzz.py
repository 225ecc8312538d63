"""Coverage-guided fuzzing of the URL key, the redirect readers and text extraction. Needs the extra `fuzz`.

    python benchmarks/fuzz.py {urls,redirects,text} [-max_total_time=60] [other options of libFuzzer]

An input that breaks a property is saved in the temporary directory; name its file to try it again.
"""

import sys
from dataclasses import astuple
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import atheris
from hostile_pages import SHAPES

with atheris.instrument_imports(include=["scrapy_forager"], enable_loader_override=False):
    from scrapy_forager.pages.document import Page
    from scrapy_forager.pages.quality import assess
    from scrapy_forager.pages.redirects import page_redirect
    from scrapy_forager.pages.urls import absolute, normalise, resolve, site_of, url_key

URL = "http://site.test/a/b?c=d#e"


def urls(text):
    for encoding in ("utf-8", "gbk"):
        if url := resolve(text, URL, encoding):
            once = normalise(url)
            assert normalise(once) == once, url
            assert url_key(once) == url_key(url), url
            site_of(url)


def redirects(text):
    for header, page in ((text, None), (None, Page(f"<script>{text}</script>", URL, "gbk"))):
        redirect = page_redirect(URL, header, page)
        assert redirect is None or redirect.url == absolute(redirect.url)


def text(html):
    page = Page(html, URL)
    stored = [page.title, page.text, *page.prose, *page.anchors.values(), page.language]
    stored += astuple(page.metadata)
    assert b"\0" not in "".join(filter(None, stored)).encode()
    assert 0 <= assess(page).score <= 1
    assert page.anchors.keys() <= page.links.keys()
    page_redirect(URL, None, page)


SEEDS = {
    urls: [
        "HTTP://u:p@Bücher.test:80/a/../%7e%2e;jsessionid=1?b=2&a=%41&&utm_source=é#f",
        "//[::1]:8/%%36%31?%",
        "\\\\0x7f.1/.%2E/ ?\t=",
    ],
    redirects: [
        "0; URL='/next?q=é'",
        "var a = ['/b', 1.5e3]; function go(u) { top.location = u + `?${a[1]}` } setTimeout(go, 9, a[0])",
        "onload = () => location.replace(unescape(atob('L2I=')).split('/').join('\\u002f').slice(-2))",
        "const {location: l} = window; try { l.assign(new URL('b', l.href)) } catch { open('/c', '_self') }",
        "document.write('<meta http-equiv=refresh content=0;url=/b>'); location.search += parseInt('7') * 2",
    ],
    text: [
        *(make(6)[:2000] for make in SHAPES.values()),
        f"<style>p.a{{display:none}}</style><p class=a style='color:red'>{'cheap pills ' * 50}",
    ],
}


def main():
    targets = {target.__name__: target for target in SEEDS}
    if len(sys.argv) < 2 or sys.argv[1] not in targets:
        raise SystemExit(__doc__)
    target, options = targets[sys.argv[1]], sys.argv[2:]
    with TemporaryDirectory() as corpus:
        for number, seed in enumerate(SEEDS[target]):
            Path(corpus, str(number)).write_text(seed)
        inputs = [corpus] if all(option.startswith("-") for option in options) else []
        defaults = ["-max_total_time=60", "-timeout=10", f"-artifact_prefix={gettempdir()}/"]
        atheris.Setup(
            [sys.argv[0], *defaults, *options, *inputs], lambda data: target(data.decode(errors="replace"))
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main()
