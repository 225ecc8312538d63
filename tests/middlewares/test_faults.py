import socket
import ssl
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from scrapy_forager.commands.web.server import Reply
from support.polite import PLAIN, Stars, pages


@pytest.fixture
def self_signed_port(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=tls.test")
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    certificate = certificate.add_extension(x509.SubjectAlternativeName([x509.DNSName("tls.test")]), False)
    pem = serialization.Encoding.PEM
    (tmp_path / "server.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        + certificate.sign(key, hashes.SHA256()).public_bytes(pem)
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem")

    class Handler(BaseRequestHandler):
        def handle(self):
            with suppress(OSError), context.wrap_socket(self.request, server_side=True) as connection:
                connection.recv(4096)
                connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


@pytest.fixture
def closed_port():
    """A port of our own that nothing listens on."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def failures_by_site(project):
    return {site["host"]: set(site["failures"]) for site in project.ask("status")[0]["sites"]}


CRAWLS = {
    "forager": ("forager", {}),
    "forager, without robots.txt": ("forager", {"ROBOTSTXT_OBEY": False}),
    "plain": ("plain", {}),
}


@pytest.mark.parametrize(("spider", "settings"), CRAWLS.values(), ids=CRAWLS)
def test_failures_are_named_for_each_site(project, serve, self_signed_port, closed_port, spider, settings):
    def twist(hit, number):
        refused = hit.path != "/" if hit.host == "ban.test" else hit.path == "/0"
        return Reply("", 500) if hit.host == "error.test" else Reply("", 403) if refused else None

    stars = Stars(4, twist)
    server = serve(lambda hit: Reply(delay=60) if hit.host == "silent.test" else stars(hit))
    urls = {
        "dns": server.url("nowhere.invalid"),
        "connection": f"http://refuses.test:{closed_port}/",
        "tls": f"https://tls.test:{self_signed_port}/",
        "timeout": server.url("silent.test"),
    }
    others = map(server.url, ("ban.test", "error.test", "well.test"))
    settings = PLAIN | settings | {"DOWNLOAD_TIMEOUT": 2, "RETRY_TIMES": 0}

    run = project.crawl(spider, seeds=",".join([*urls.values(), *others]), settings=settings)

    assert failures_by_site(project) == {
        "nowhere.invalid": {"dns"},
        "refuses.test": {"connection"},
        "tls.test": {"tls"},
        "silent.test": {"timeout"},
        "ban.test": {"probable-ban"},
        "error.test": {"server-error"},
        "well.test": set(),
    }
    assert [run.stats[f"forager/failed/{fault}"] for fault in urls] == [1] * len(urls)
    if spider == "plain":
        errors = {item.get("failed"): item.get("error") for item in run.items}
        assert (errors[urls["dns"]], errors[urls["timeout"]]) == (
            "CannotResolveHostError",
            "DownloadTimeoutError",
        )


def test_failures_are_named_without_a_reactor(new_project, self_signed_port, closed_port):
    project = new_project()
    urls = f"https://127.0.0.1:{self_signed_port}/,http://127.0.0.1:{closed_port}/"
    project.fail_to_crawl(seeds=urls, settings={"TWISTED_REACTOR_ENABLED": False})
    assert failures_by_site(project) == {"127.0.0.1": {"tls", "connection"}}


def test_a_site_that_is_down_keeps_its_queue(project, serve):
    down = True
    server = serve(Stars(80, lambda hit, number: Reply("", 500) if down and number else None))
    # With many at once, chance decides how many more are sent before the site is found to be down.
    settings = {"RETRY_TIMES": 0, "CONCURRENT_REQUESTS_PER_DOMAIN": 2}

    first = project.crawl(seeds=server.url("a.test"), settings=settings)
    tried, down = len(pages(server, "a.test")), False
    second = project.crawl(seeds=server.url("a.test"), settings=settings)

    assert "a.test seems to be down" in first.log
    assert (first.stats["finish_reason"], second.stats["finish_reason"]) == ("paused", "finished")
    assert 50 < tried < 70
    assert len(second.items) == 81 - len({hit.path for hit in pages(server, "a.test")[:tried]})


def test_a_forbidden_section_does_not_stop_the_rest_of_its_site(project, serve):
    def twist(hit, number):
        return Reply("", 403) if hit.path != "/" and int(hit.path[1:]) < 120 else None

    run = project.crawl(seeds=serve(Stars(130, twist)).url("a.test"))

    assert (run.stats["finish_reason"], len(run.items)) == ("finished", 11)
