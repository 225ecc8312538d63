import os
import re
import subprocess
import sys

from support.crawls import SAFE
from support.sites import page

NOT_NEEDED = (
    *("feedparser", "jinja2", "openpyxl", "python_calamine", "redis", "rich", "scrapy_redis", "warcio"),
    *("aiohttp", "pypdfium2", "rjieba", "tantivy", "scrapy_forager.search", "scrapy_forager.commands.report"),
)


def test_a_plain_crawl_imports_nothing_that_it_does_not_need(serve, tmp_path):
    server = serve({"/": page("home")}, ["127.0.0.7"])
    command = [sys.executable, "-X", "importtime", "-m", "scrapy", "crawl", "forager", "-o", "-:jl"]
    command += ["-a", f"seeds={server.url('ip7.shop.test')}", "-sDOWNLOAD_DELAY=0", "-sHTTPPROXY_ENABLED=0"]
    command += [f"-sTWISTED_DNS_RESOLVER={SAFE['TWISTED_DNS_RESOLVER']}"]
    environment = os.environ | {"SCRAPY_SETTINGS_MODULE": "scrapy_forager.settings"}

    run = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True, timeout=120
    )

    imported = set(re.findall(r"^import time:.*\| +(\S+)$", run.stderr, re.MULTILINE))
    assert '"title": "home"' in run.stdout
    assert "protego" in imported
    assert [name for name in imported if name.startswith(NOT_NEEDED)] == []
