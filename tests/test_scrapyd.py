"""A real scrapyd runs both deployments of docs/scrapyd.md."""

import json
import os
import signal
import socket
import subprocess
import time
from configparser import ConfigParser
from contextlib import contextmanager, suppress
from threading import Event
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from scrapy_forager.commands.web.server import Reply
from support.crawls import SAFE, json_lines
from support.installs import Environment, copy_of_repository
from support.scripted import shell
from support.sites import answering, fetched, page, paths, prose

# `jobs_dir` gives each job a JOBDIR of its own, which must not take the place of FORAGER_STORE.
SCRAPYD_CONF = """\
[scrapyd]
bind_address = 127.0.0.1
http_port = {port}
poll_interval = 0.1
items_dir = items
jobs_dir = jobs
"""
USERS_PROJECT = {
    "scrapy.cfg": "[settings]\ndefault = news.settings\n[deploy]\nproject = news\n",
    "news/__init__.py": "",
    "news/settings.py": """\
SPIDER_MODULES = ["news.spiders", "scrapy_forager.spiders.forager"]
ADDONS = {"scrapy_forager.Addon": 0}
FORAGER_DEDUPE_FIELDS = ["body"]
TELNETCONSOLE_ENABLED = REMOTE_CONTROL_ENABLED = False
""",
    "news/spiders.py": """\
import scrapy

class Stories(scrapy.Spider):
    name = "stories"

    async def start(self):
        yield scrapy.Request(self.seeds)

    def parse(self, response):
        yield {"url": response.url, "body": response.css("main p::text").get()}
        yield from response.follow_all(css="a")
""",
}
STORIES = [f"/{number}" for number in range(20)]
BEFORE_CANCEL, AFTER_CANCEL = STORIES[:14], STORIES[14:]


def until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


class Scrapyd:
    def __init__(self, environment, folder, port):
        self.folder = folder
        self._environment = environment
        self._url = f"http://127.0.0.1:{port}/"

    def deploy(self, source):
        config = ConfigParser()
        config.read(source / "scrapy.cfg")
        config["deploy"]["url"] = self._url
        with (source / "scrapy.cfg").open("w") as file:
            config.write(file)
        answer = json.loads(self._environment.run("-m", "scrapyd_client.deploy", cwd=source))
        assert answer["status"] == "ok", answer["message"]
        self.project = answer["project"]

    def call(self, service, *, post=False, **fields):
        query = urlencode({"project": self.project, **fields}, doseq=True)
        request = (
            (f"{self._url}{service}.json", query.encode())
            if post
            else (f"{self._url}{service}.json?{query}",)
        )
        with build_opener(ProxyHandler({})).open(*request, timeout=120) as response:
            answer = json.load(response)
        assert answer["status"] == "ok", answer["message"]
        return answer

    def schedule(self, spider, settings, **arguments):
        settings = [f"{name}={value}" for name, value in settings.items()]
        answer = self.call("schedule", post=True, spider=spider, setting=settings, **arguments)
        return Job(self, spider, answer["jobid"])


class Job:
    def __init__(self, scrapyd, spider, name):
        self._scrapyd = scrapyd
        self._name = name
        self._path = f"{scrapyd.project}/{spider}/{name}"

    @property
    def log(self):
        path = self._scrapyd.folder / f"logs/{self._path}.log"
        return path.read_text(errors="replace") if path.exists() else ""

    @property
    def items(self):
        return json_lines(self._scrapyd.folder / f"items/{self._path}.jl")

    @property
    def is_over(self):
        return self._scrapyd.call("status", job=self._name)["currstate"] == "finished"

    def cancel(self):
        assert self._scrapyd.call("cancel", post=True, job=self._name)["prevstate"] == "running"

    def ends_with(self, words):
        until(lambda: self.is_over)
        assert words in self.log, self.log
        assert "Traceback" not in self.log, self.log
        return self


@contextmanager
def running_scrapyd(environment, folder):
    folder.mkdir()
    # To scrapyd, port 0 means no port.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "scrapyd.conf").write_text(SCRAPYD_CONF.format(port=port))
    log = folder / "scrapyd.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [environment.python, "-u", "-m", "scrapyd"],
            cwd=folder,
            env=environment.variables | {"HOME": str(folder)},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        until(lambda: f"starting on {port}" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield Scrapyd(environment, folder, port)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # its jobs too
        process.wait()
        print(log.read_text())


class Site:
    """A chain of stories. One answer is held back, so that a job is always cancelled midway."""

    def __init__(self, serve):
        self.pages = {"/": page("Home", STORIES[0])}
        for story, following in zip(STORIES, [*STORIES[1:], "/reprint"], strict=True):
            self.pages[story] = page(story, following)
        self.pages["/reprint"] = page(STORIES[0])
        self.midway, self.go_on = Event(), Event()
        self.server = serve(self._answer)
        self.seed = self.server.url("news.test")

    def _answer(self, hit):
        if hit.path == BEFORE_CANCEL[-1]:
            self.midway.set()
            self.go_on.wait(240)
        return answering(self.pages)(hit)


def cancel_and_resume(scrapyd, site, spider, settings):
    """Cancel a job midway, and return the pages of the job that resumes it."""
    first = scrapyd.schedule(spider, settings, seeds=site.seed)
    until(lambda: site.midway.is_set() or first.is_over)
    assert site.midway.is_set(), first.log

    overlapping = scrapyd.schedule(spider, settings, seeds=site.seed).ends_with("in use")
    assert overlapping.items == []

    first.cancel()
    until(lambda: "Closing spider" in first.log)
    site.go_on.set()
    first.ends_with("Spider closed (shutdown)")
    assert paths(first.items) == sorted(["/", *BEFORE_CANCEL])

    second = scrapyd.schedule(spider, settings, seeds=site.seed).ends_with("Spider closed (finished)")
    assert "Resuming the last run" in second.log
    return paths(second.items)


def job_settings(folder):
    return {
        "FORAGER_STORE": folder / "store",
        "DOWNLOAD_DELAY": 0,
        "DOWNLOAD_TIMEOUT": 300,
        "TWISTED_DNS_RESOLVER": SAFE["TWISTED_DNS_RESOLVER"],
    }


def test_this_repository_as_an_egg(serve, tmp_path):
    environment = Environment(tmp_path / "venv")
    assert environment.package_folder is None, "an installed copy would shadow the egg"
    site = Site(serve)
    # Every page is due again by the next job.
    settings = job_settings(tmp_path) | {"FORAGER_REVISIT_MIN": 0, "FORAGER_REVISIT_MAX": 0.001}
    with running_scrapyd(environment, tmp_path / "server") as scrapyd:
        scrapyd.deploy(copy_of_repository(tmp_path / "repository"))
        assert scrapyd.call("listspiders")["spiders"] == ["forager"]
        assert cancel_and_resume(scrapyd, site, "forager", settings) == sorted(AFTER_CANCEL)
        assert sorted(fetched(site.server)) == sorted(site.pages)

        site.pages["/"] = page("Home, rewritten", STORIES[0], "/latest", "/app")
        site.pages["/latest"] = page("Latest", text="<p>Long enough for a process of its own." * 14_000)
        site.pages["/app"] = shell(f"<script>app.innerHTML = '<p>{prose('app')}'</script>")
        site.pages[STORIES[3]] = Reply("Gone", 410)
        settings["FORAGER_PARSE_PROCESSES"] = 1
        nightly = scrapyd.schedule("forager", settings).ends_with("Spider closed (finished)")
        assert "could not be started" not in nightly.log
        changes = [(paths([item])[0], item["change"]) for item in nightly.items]
        assert sorted(changes) == [
            ("/", "changed"),
            (STORIES[3], "gone"),
            ("/app", "new"),
            ("/latest", "new"),
        ]


def test_users_project_with_the_addon(serve, tmp_path):
    environment = Environment(tmp_path / "venv")
    environment.install(copy_of_repository(tmp_path / "repository"))
    (tmp_path / "project" / "news").mkdir(parents=True)
    for name, text in USERS_PROJECT.items():
        (tmp_path / "project" / name).write_text(text)
    site = Site(serve)
    settings = job_settings(tmp_path)
    with running_scrapyd(environment, tmp_path / "server") as scrapyd:
        scrapyd.deploy(tmp_path / "project")
        assert scrapyd.call("listspiders")["spiders"] == ["forager", "stories"]
        resumed = cancel_and_resume(scrapyd, site, "stories", settings)
        # The first few steps may be taken again, since they may be a login.
        assert [path for path in resumed if path not in ("/", *STORIES[:7])] == sorted(AFTER_CANCEL)

        nightly = scrapyd.schedule("stories", settings, seeds=site.seed).ends_with("Spider closed (finished)")
        assert paths(nightly.items) == sorted(["/", *STORIES])
