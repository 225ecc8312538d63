"""`scrapy forager serve`."""

import socket
import sys
from argparse import Namespace
from contextlib import closing
from ipaddress import ip_address

from aiohttp import web

from scrapy_forager.commands.common import print_result, store_location
from scrapy_forager.commands.report.live_store import LiveStore
from scrapy_forager.commands.report.webapp import application
from scrapy_forager.errors import ForagerError

_LONGEST_LINE = 32_768  # a query of 1,000 characters, each escaped


def run_serve(options: Namespace) -> None:
    store = LiveStore(store_location(options), options.spider, options.settings)
    with closing(store), _listen(options.host, options.port) as listener:
        address, port = listener.getsockname()[:2]
        shown = "localhost" if ip_address(address).is_unspecified else options.host
        url = f"http://[{shown}]:{port}/" if ":" in shown else f"http://{shown}:{port}/"
        names = {"localhost", options.host.lower()}
        if not (is_local := ip_address(address).is_loopback):
            names.add(socket.gethostname().lower())
            print("There is no login: whoever can reach this address can read the crawl.", file=sys.stderr)
            print("So the console offers no actions here.", file=sys.stderr)

        def announce(_: str) -> None:
            print_result(options, {"url": url}, f"The console is at {url}", "Press Ctrl-C to stop.")
            sys.stdout.flush()

        web.run_app(
            application(store, names, with_actions=is_local),
            sock=listener,
            print=announce,
            access_log=None,
            shutdown_timeout=1,
            max_line_size=_LONGEST_LINE,
        )


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise ForagerError(f"--port must be from 0 to 65535, not {port}.")
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise ForagerError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another with --host or --port."
        ) from error
