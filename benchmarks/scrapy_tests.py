"""Scrapy's own crawl-level tests, run with the add-on on.

    python benchmarks/scrapy_tests.py [--scratch FOLDER] [--stock] [PYTEST OPTIONS]

pip fetches the source distribution of the installed Scrapy, and what its tests need, into a scratch folder.
The tests run where there is loopback alone, which needs Linux's `unshare` and `ip`. A test fails if it crawls
without forager's scheduler. The exit status is 1 if any fails but those of Scrapy's queue order.

This file is also the pytest plugin of that run.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tarfile
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

NEEDS = ["pyftpdlib", "pytest-timeout", "pytest-twisted"]
MODULES = [
    "closespider",
    "core_scraper",
    "crawl",
    "downloaderslotssettings",
    "engine",
    "engine_loop",
    "engine_stop_download_bytes",
    "engine_stop_download_headers",
    "pipeline_crawl",
    "pipelines",
    "request_attribute_binding",
    "request_cb_kwargs",
    "request_left",
    "signals",
    "spider_start",
    "spidermiddleware_httperror",
    "spidermiddleware_output_chain",
    "spidermiddleware_process_start",
]
BEYOND_LOOPBACK = {"test_retry_dns_error", "test_noconnect", "test_short_timeout"}
QUEUE_ORDER = "tests/test_engine_loop.py::TestRequestSendOrder::"
AMENDMENTS = [
    # On import, the tests would ask the DNS for a made-up name.
    ("__init__.py", '"non-existing-host", 80', '"non-existing-host", 80, flags=socket.AI_NUMERICHOST'),
    # Newer w3lib adds the slash, which fails two tests without the add-on too.
    ("test_request_attribute_binding.py", '"https://example.org"', '"https://example.org/"'),
]

schedulers = []  # of each crawl so far: whether it was forager's, or None where the test brings its own


def pytest_addoption(parser):
    parser.addoption("--stock", action="store_true")


def pytest_collection_modifyitems(config, items):
    items[:] = [item for item in items if item.originalname not in BEYOND_LOOPBACK]
    for item in items:
        if item.nodeid.startswith(QUEUE_ORDER) and not config.getoption("stock"):
            item.add_marker(
                pytest.mark.xfail(
                    reason="it expects Scrapy's queue order", raises=AssertionError, strict=False
                )
            )


@pytest.fixture(autouse=True)
def addon(request, monkeypatch):
    from scrapy.core.engine import ExecutionEngine
    from scrapy.crawler import Crawler, _LateAttribute

    from scrapy_forager.scheduler_ext.scheduler import Scheduler

    make, apply, read = Crawler.__init__, Crawler._apply_settings, _LateAttribute.__get__
    open_spider, earlier = ExecutionEngine.open_spider_async, len(schedulers)

    def make_with_addon(crawler, *arguments, **named):
        make(crawler, *arguments, **named)
        crawler.settings["ADDONS"]["scrapy_forager.Addon"] = 0

    # `get_crawler` applies the settings before there is a spider, as only `scrapy shell` does otherwise, and
    # there the add-on keeps the stock scheduler. So they wait for the crawl, or until the test needs them.
    def apply_with_spider(crawler):
        if crawler.spider is not None:
            apply(crawler)

    def apply_and_read(attribute, crawler, owner):
        if crawler is not None and not (crawler.crawling or crawler.addons.addons):
            apply(crawler)
        return read(attribute, crawler, owner)

    async def open_and_note(engine, *arguments, **named):
        if engine.crawler.crawling:
            has_own = engine.scheduler_cls.__module__.startswith("tests.")
            schedulers.append(None if has_own else engine.scheduler_cls is Scheduler)
        await open_spider(engine, *arguments, **named)

    if not request.config.getoption("stock"):
        monkeypatch.setattr(Crawler, "__init__", make_with_addon)
        monkeypatch.setattr(Crawler, "_apply_settings", apply_with_spider)
        monkeypatch.setattr(_LateAttribute, "__get__", apply_and_read)
        monkeypatch.setattr(ExecutionEngine, "open_spider_async", open_and_note)
    yield
    assert False not in schedulers[earlier:], "the test crawled without forager's scheduler"


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(
        f"Crawls under forager's scheduler: {schedulers.count(True)}; under a test's own: "
        f"{schedulers.count(None)}."
    )


def fetch(scratch):
    """The folder of the source distribution, with what its tests need beside them."""
    release = version("scrapy")
    source = scratch / f"scrapy-{release}"
    if not (source / "needs").exists():
        pip = [sys.executable, "-m", "pip", "--quiet"]
        wanted = ["--no-deps", "--no-binary", "scrapy", f"scrapy=={release}"]
        subprocess.run([*pip, "download", "--dest", scratch, *wanted], check=True)
        with tarfile.open(f"{source}.tar.gz") as archive:
            archive.extractall(scratch, filter="data")
        shutil.rmtree(source / "scrapy")  # the installed one is to run
        for name, old, new in AMENDMENTS:
            file = source / "tests" / name
            file.write_text(file.read_text().replace(old, new))
        subprocess.run([*pip, "install", "--target", source / "needs", *NEEDS], check=True)
    return source


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scratch", type=Path, help="keep the downloads here, for the next run")
    parser.add_argument("--stock", action="store_true", help="leave the add-on off, to compare")
    options, others = parser.parse_known_args()
    with TemporaryDirectory() as temporary:
        source = fetch((options.scratch or Path(temporary)).resolve())
        # Alone in its folder, since other benchmarks have names that the tests import.
        shutil.copy(__file__, source / "needs")
        paths = [str(source / "needs"), *filter(None, [os.getenv("PYTHONPATH")])]
        environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
        environment.update(PYTHONPATH=os.pathsep.join(paths), TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS="")
        as_root = ["--map-root-user"] if os.getuid() else []
        isolated = ["unshare", "--net", *as_root, "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        tests = [sys.executable, "-m", "pytest", "-p", Path(__file__).stem, "-q", "--timeout=60", *others]
        tests += ["-W", "default"]  # and not errors: newer libraries warn of what Scrapy itself calls
        tests += ["--stock"] * options.stock + [f"tests/test_{module}.py" for module in MODULES]
        return int(
            subprocess.run([*isolated, *tests], cwd=source, env=environment, check=False).returncode != 0
        )


if __name__ == "__main__":
    sys.exit(main())
