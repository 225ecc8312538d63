"""The `forager` spider in a project that `scrapy startproject` has just made."""

import csv
import ssl
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from threading import Thread

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.settings import Settings

from scrapy_forager.pipelines.spreadsheet import SpreadsheetCsvExporter
from scrapy_forager.spiders.defaults import SAFE_EXPORTERS, SAFE_SETTINGS
from scrapy_forager.spiders.forager import ForagerSpider
from support.crawls import ADDON, SAFE
from support.sites import page

PLAIN_CSV = "scrapy.exporters.CsvItemExporter"
OTHER_FORMAT = {"FEED_EXPORTERS": {"lines": "scrapy.exporters.JsonLinesItemExporter"}}


@pytest.fixture
def fresh(new_project):
    project = new_project({})
    project.start("startproject", "fresh", ".").wait().succeeded()
    project._base = "from fresh.settings import *\nDOWNLOAD_DELAY = 0\nRETRY_TIMES = 0\n"
    project._settings = ADDON | {name: value for name, value in SAFE.items() if name not in SAFE_SETTINGS}
    return project


@pytest.fixture
def self_signed(tmp_path):
    """A server that notes the login of each request."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, pem = x509.Name.from_rfc4514_string("CN=127.0.0.1"), serialization.Encoding.PEM
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    certificate = certificate.add_extension(
        x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
    )
    (tmp_path / "server.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        + certificate.sign(key, hashes.SHA256()).public_bytes(pem)
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.logins.append(self.headers["Authorization"])
            body = page("Inside").encode()
            self.send_response(200 if self.path == "/" else 404)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            with suppress(OSError):
                self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket, server.logins = context.wrap_socket(server.socket, server_side=True), []
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("reactor", [True, False], ids=["with a reactor", "without"])
def test_a_self_signed_server_gets_no_password(fresh, self_signed, reactor):
    seed = f"https://ann:secret@127.0.0.1:{self_signed.server_port}/"
    settings = {"TWISTED_REACTOR_ENABLED": reactor, "ROBOTSTXT_OBEY": reactor}
    run = fresh.start_crawl(seeds=seed, settings=settings).wait()
    assert "certificate verify failed" in run.log
    assert run.items == self_signed.logins == []


def test_a_project_may_trust_any_certificate(fresh, self_signed):
    seed = f"https://ann:secret@127.0.0.1:{self_signed.server_port}/"
    run = fresh.crawl(seeds=seed, settings={"DOWNLOAD_VERIFY_CERTIFICATES": False})
    assert [item["title"] for item in run.items] == ["Inside"]
    assert any(self_signed.logins)


def test_a_title_stays_text_and_nothing_listens(fresh, serve):
    run = fresh.crawl(seeds=serve({"/": page("=1+1")}).url("a.test"), feed="pages.csv", settings=OTHER_FORMAT)
    with (fresh.directory / "pages.csv").open() as feed:
        assert [row["title"] for row in csv.DictReader(feed)] == ["'=1+1"]
    assert "CoreStats" in run.log
    assert not any(extension in run.log for extension in ("TelnetConsole", "RemoteControl"))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@A1", "\t=1", "\n=1", "＝1+1"])
def test_what_could_start_a_formula(tmp_path, text):
    with (tmp_path / "feed.csv").open("wb") as feed:
        assert SpreadsheetCsvExporter(feed).serialize_field({}, "title", text) == f"'{text}"


def chosen(spider, project):
    settings = Crawler(spider, project).settings
    return {name: settings[name] for name in SAFE_SETTINGS}, settings.getwithbase("FEED_EXPORTERS")["csv"]


class Subclass(ForagerSpider):
    custom_settings = OTHER_FORMAT


@pytest.mark.parametrize("spider", [ForagerSpider, Subclass])
def test_other_spiders_keep_the_defaults_of_scrapy(spider):
    project = Settings(ADDON | OTHER_FORMAT)
    assert chosen(spider, project) == (SAFE_SETTINGS, SAFE_EXPORTERS["csv"])
    assert chosen(Spider, project) == ({name: Settings()[name] for name in SAFE_SETTINGS}, PLAIN_CSV)


def test_what_the_project_set_stands():
    own = {name: Settings()[name] for name in SAFE_SETTINGS}
    assert chosen(ForagerSpider, own | {"FEED_EXPORTERS": {"csv": PLAIN_CSV}}) == (own, PLAIN_CSV)


def test_the_ready_project_has_them_for_every_spider():
    project = Settings()
    project.setmodule("scrapy_forager.settings")
    assert chosen(Spider, project) == (SAFE_SETTINGS, SAFE_EXPORTERS["csv"])
