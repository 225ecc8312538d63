"""The private names that the source relies on. Run these first against a new release of Scrapy or Twisted."""

import ast
import inspect
import re
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest
import scrapy
from scrapy.downloadermiddlewares.redirect import RedirectMiddleware
from scrapy.settings.default_settings import SPIDER_MIDDLEWARES_BASE
from scrapy.utils.misc import load_object

ROOT = Path(__file__).resolve().parents[2]
COMPAT = "scheduler_ext/compat.py"
NOT_SOURCE = ("tests", "benchmarks", "docs", "build", "dist")
OF_NAMED_TUPLES = {"_replace", "_asdict", "_fields", "_make"}  # public, in spite of their look

CRAWLER = "scrapy.crawler:Crawler"
ENGINE = "scrapy.core.engine:ExecutionEngine"
SCRAPER = "scrapy.core.scraper:Scraper"
DOWNLOADER = "scrapy.core.downloader:Downloader"
SPIDER_MIDDLEWARES = "scrapy.core.spidermw:SpiderMiddlewareManager"
DOWNLOADER_MIDDLEWARES = "scrapy.core.downloader.middleware:DownloaderMiddlewareManager"
DEPTH = "scrapy.spidermiddlewares.depth:DepthMiddleware"
HANDLERS = "scrapy.core.downloader.handlers:DownloadHandlers"
HTTP11 = "scrapy.core.downloader.handlers.http11:HTTP11DownloadHandler"
AIOHTTP = "scrapy.core.downloader.handlers._aiohttp:AiohttpDownloadHandler"
FEEDS = "scrapy.extensions.feedexport:FeedExporter"
REDIRECT = "scrapy.downloadermiddlewares.redirect:RedirectMiddleware"
PROXY = "scrapy.downloadermiddlewares.httpproxy:HttpProxyMiddleware"
POOL = "twisted.web.client:HTTPConnectionPool"
FACTORY = "twisted.web.client:_HTTP11ClientFactory"
PROTOCOL = "twisted.web._newclient:HTTP11ClientProtocol"

# What is called, wrapped or overridden.
SIGNATURES = {
    f"{CRAWLER}.crawl": "(self, *args, **kwargs)",
    f"{CRAWLER}.crawl_async": "async (self, *args, **kwargs)",
    f"{ENGINE}._handle_downloader_output": "(self, result, request)",
    f"{ENGINE}.start_async": "async (self, *, _start_request_processing=True)",
    f"{SCRAPER}._process_spidermw_output_async": "async (self, output, response)",
    f"{SCRAPER}._start_itemproc_nowait_async": "async (self, item)",
    f"{SCRAPER}._check_if_closing": "(self)",
    f"{SCRAPER}.handle_spider_output_async": "async (self, result, request, response)",
    f"{SCRAPER}.handle_spider_error": "(self, _failure, request, response)",
    f"{DOWNLOADER}._get_slot": "(self, request, spider=None)",
    f"{HANDLERS}._get_handler": "(self, scheme)",
    f"{AIOHTTP}._extract_headers": "(response)",
    f"{FEEDS}._start_new_batch": "(self, batch_id, uri, feed_options, spider, uri_template)",
    f"{REDIRECT}._build_redirect_request": "(self, source_request, response, *, url, **kwargs)",
    f"{REDIRECT}._redirect_request_using_get": "(self, request, response, redirect_url)",
    f"{REDIRECT}._redirect": "(self, redirected, request, reason)",
    f"{SPIDER_MIDDLEWARES}._process_callback_output": "async (self, response, result)",
    f"{SPIDER_MIDDLEWARES}._process_spider_exception": "(self, response, exception, start_index=0)",
    f"{DEPTH}._get_processed": "(self, o, response)",
    f"{DEPTH}._init_depth": "(self, response)",
    f"{SPIDER_MIDDLEWARES}.process_start": "async (self, spider=None)",
    "scrapy.utils.reactor:CallLaterOnce.schedule": "(self, delay=0)",
    f"{FACTORY}.__init__": "(self, quiescentCallback, metadata)",
    f"{PROTOCOL}.__init__": "(self, quiescentCallback=...)",
    f"{PROTOCOL}._giveUp": "(self, reason)",
}

# What the library's own code must still do. A wrapper that it no longer calls would fail in silence.
USES = [
    (f"{CRAWLER}.crawl", "self.engine.start_async()"),
    (f"{CRAWLER}.crawl_async", "self.engine.start_async()"),
    (f"{ENGINE}.needs_backout", "self._slot.closing"),
    (f"{ENGINE}.crawl", "self._slot.nextcall.schedule()"),
    (f"{ENGINE}._process_start_next", "anext(self._start)"),
    (f"{ENGINE}._process_start_next", "self._start = None"),
    (f"{ENGINE}._start_scheduled_request", "addBoth(self._handle_downloader_output, request)"),
    (f"{SCRAPER}._scrape", "self.handle_spider_output_async("),
    (f"{SCRAPER}.handle_spider_output_async", "self._process_spidermw_output_async"),
    (f"{SCRAPER}._process_spidermw_output", "self._process_spidermw_output_async("),
    (f"{SCRAPER}._start_itemproc_nowait", "self._start_itemproc_nowait_async(item)"),
    (f"{SCRAPER}.start_itemproc_async", "self.signals.send_catch_log_async("),
    (f"{SPIDER_MIDDLEWARES}.scrape_response_async", "await self._process_callback_output(response, ait)"),
    (f"{DOWNLOADER_MIDDLEWARES}._process_request", 'in self.methods["process_request"]'),
    (f"{DOWNLOADER_MIDDLEWARES}._process_response", 'in self.methods["process_response"]'),
    (f"{DOWNLOADER}.needs_backout", "self.total_concurrency"),
    (f"{DOWNLOADER}._get_slot", "return key, self.slots[key]"),
    (f"{DOWNLOADER}._process_queue", "slot.lastseen"),
    (f"{HANDLERS}._get_handler", "self._handlers[scheme]"),
    (f"{HTTP11}.__init__", "self._pool: HTTPConnectionPool"),
    (f"{AIOHTTP}.__init__", "self._session: aiohttp.ClientSession"),
    ("scrapy.core.downloader.handlers._base_streaming", "self._extract_headers("),
    ("aiohttp:BaseConnector._available_connections", "self._limit_per_host"),
    (f"{FEEDS}.open_spider", "self._start_new_batch("),
    (f"{FEEDS}.item_scraped", "self._start_new_batch("),
    (f"{REDIRECT}.process_response", "self._build_redirect_request("),
    (f"{REDIRECT}.process_response", "self._redirect("),
    (f"{REDIRECT}._redirect_request_using_get", "self._build_redirect_request("),
    (PROXY, 'request.meta["_scheme_proxy"] = True'),
    (PROXY, 'request.meta["_auth_proxy"] = proxy_url'),
    ("scrapy.resolver:CachingThreadedResolver.getHostByName", "dnscache[name]"),
    ("scrapy.commands.fetch", "spidercls.start = start"),
    ("scrapy.commands.parse", "spidercls.start = start"),
    ("scrapy.commands.check", "spidercls.start = start"),
    (f"{POOL}._putConnection", "self._timeouts[connection] = "),
    (f"{POOL}._putConnection", "self._connections.setdefault(key, [])"),
    (f"{POOL}._newConnection", "self._factory("),
    (f"{FACTORY}.buildProtocol", "HTTP11ClientProtocol(self._quiescentCallback)"),
    (f"{PROTOCOL}.dataReceived", "self._parser.dataReceived("),
    ("twisted.web._newclient:HTTPParser.switchToBodyMode", "self.setRawMode()"),
    ("twisted.protocols.basic:LineReceiver.setRawMode", "self.line_mode = 0"),
    ("argparse:ArgumentParser._parse_known_args", "self._parse_optional(arg_string)"),
    ("argparse:ArgumentParser._parse_optional", "self._option_string_actions"),
    ("openpyxl.worksheet.worksheet:Worksheet._add_cell", "self._cells[(row, column)]"),
]

# Names of other libraries, in modules that must do without what compat.py imports.
ENUM_PROTOCOL = {"_generate_next_value_", "_missing_", "_name_", "_value_"}  # documented, despite their look
ELSEWHERE = {
    "commands/cli.py": {"_parse_optional", "_option_string_actions"},
    "options/sheets/hyperlinks.py": {"_cells"},
}


def look_up(path):
    try:
        return resolve_name(path)
    except (ImportError, AttributeError):
        pytest.fail(f"{path} is gone. Adapt the code that relies on it: see {COMPAT}.", pytrace=False)


def signature_of(function):
    """Without annotations, and without the addresses of functions."""
    signature = inspect.signature(function)
    parameters = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    text = re.sub(r"<function .*? at \w+>", "...", str(inspect.Signature(parameters)))
    return f"async {text}" if inspect.iscoroutinefunction(function) else text


@pytest.mark.parametrize(("path", "expected"), SIGNATURES.items(), ids=SIGNATURES)
def test_signature_is_unchanged(path, expected):
    found = signature_of(look_up(path))
    assert found == expected, f"{path} is now {found}, but {COMPAT} was written for {expected}."


@pytest.mark.parametrize(("path", "code"), USES)
def test_library_still_works_that_way(path, code):
    if code not in inspect.getsource(look_up(path)):
        pytest.fail(f"{path} no longer has `{code}`. Adapt the code that relies on it: see {COMPAT}.")


def test_stock_redirect_middleware_overrides_no_step():
    steps = {"_build_redirect_request", "_redirect_request_using_get", "_redirect"}
    assert not steps & set(vars(RedirectMiddleware)), "RedirectSteps would pass over Scrapy's override."


def test_stock_spider_middlewares_take_each_output_by_itself():
    stock = [load_object(path) for path in SPIDER_MIDDLEWARES_BASE]
    with_own_loop = {kind.__name__ for kind in stock if "process_spider_output_async" in vars(kind)}
    assert with_own_loop == {"DepthMiddleware"}, "join_spider_middlewares would pass over that method."


def is_private(name):
    return bool(re.fullmatch(r"_[A-Za-z]\w*", name))


@cache
def scrapy_keys():
    """The private keys that Scrapy keeps in `meta` and in stored requests."""
    code = "".join(path.read_text("utf-8") for path in Path(scrapy.__file__).parent.rglob("*.py"))
    return set(re.findall(r'(?:\[|\.get\(|\.pop\(|\.setdefault\()"(_[a-z]\w*)"', code))


@cache
def names_in(kind):
    """A class's members, and the attributes that its methods set."""
    try:
        return {*vars(kind), *re.findall(r"self\.(_\w+)", inspect.getsource(kind))}
    except (OSError, TypeError):  # written in C
        return set(vars(kind))


def borrowed_names(code, namespace):
    """The private names that a module uses and does not own, as far as its text and its classes tell."""
    tree, own, found = ast.parse(code), set(), set()
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                own.add(name)
            case ast.Attribute(ast.Name("self"), name, ast.Store()):
                own.add(name)
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(ast.Name("self" | "cls")):
                pass
            case ast.Attribute(attr=name) if name not in own:
                found.add(name)
            case ast.Import(names):
                found.update(part for alias in names for part in alias.name.split("."))
            case ast.ImportFrom(module, names):
                found.update((module or "").split("."), (alias.name for alias in names))
            case ast.Call(ast.Name("getattr" | "setattr" | "hasattr"), [_, ast.Constant(str(name)), *_]):
                found.add(name)
            case ast.Subscript(ast.Call(ast.Name("vars")), ast.Constant(str(name))):
                found.add(name)
            case ast.Constant(str(name)) if name in scrapy_keys():
                found.add(name)
            case ast.ClassDef(name) if name in namespace:
                bases = [base for base in namespace[name].__mro__[1:] if "forager" not in base.__module__]
                used = {getattr(part, "attr", None) or getattr(part, "name", None) for part in ast.walk(node)}
                found.update(*(used & names_in(base) for base in bases))
    return set(filter(is_private, found)) - OF_NAMED_TUPLES


def borrowed_by(path):
    name = ".".join(("scrapy_forager", *Path(path).with_suffix("").parts)).removesuffix(".__init__")
    return borrowed_names((ROOT / path).read_text("utf-8"), vars(import_module(name)))


def test_no_other_module_uses_a_private_name():
    pytest.importorskip("tantivy")
    pytest.importorskip("pypdfium2")
    folders = [init.parent for init in ROOT.glob("*/__init__.py") if init.parent.name not in NOT_SOURCE]
    files = [*ROOT.glob("*.py"), *(file for folder in folders for file in folder.rglob("*.py"))]
    paths = {file.relative_to(ROOT).as_posix() for file in files} - {COMPAT, "setup.py"}
    found = {path: names for path in paths if (names := borrowed_by(path) - ENUM_PROTOCOL)}
    assert found == ELSEWHERE, f"Use a public name, or move the use to {COMPAT} and list it in this file."


def test_every_private_name_is_checked():
    checked = set(re.findall(r"\w+", str([*SIGNATURES, *USES])))
    # These are reached through `self`, in subclasses that are made during a crawl.
    names = borrowed_by(COMPAT).union({"_parser", "_giveUp", "_quiescentCallback"}, *ELSEWHERE.values())
    assert names <= checked, f"Add {sorted(names - checked)} to SIGNATURES or USES."


SCANNED = {
    "an attribute": ("def f(crawler): crawler.engine._slot", {"_slot"}),
    "by getattr": ("def f(handler): getattr(handler, '_pool', None)", {"_pool"}),
    "by vars": ("def f(pool): vars(pool)['_factory']", {"_factory"}),
    "a key of meta": ("KEYS = ('proxy', '_auth_proxy')", {"_auth_proxy"}),
    "a private module": ("import twisted.web._newclient", {"_newclient"}),
    "a private class": ("from scrapy.core.engine import _Slot", {"_Slot"}),
    "an override": ("class A(Stock):\n def _redirect(self): pass", {"_redirect"}),
    "an inherited attribute": (
        "class A(Stock):\n def f(self): self._referer_spider_middleware",
        {"_referer_spider_middleware"},
    ),
    "a module's own name": ("class A(Stock):\n def _go(self, other): other._go(self)", set()),
    "a named tuple": ("def f(row): row._replace(a=1)", set()),
}


@pytest.mark.parametrize(("code", "expected"), SCANNED.values(), ids=SCANNED)
def test_scan(code, expected):
    namespace = {"Stock": RedirectMiddleware}
    exec(code, namespace)
    assert borrowed_names(code, namespace) == expected
