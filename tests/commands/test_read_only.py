"""The reading commands, on a store that they cannot write."""

import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from scrapy_forager.model.records import Batch
from scrapy_forager.store import open_for_crawl
from support.permissions import obey_permissions, protect
from support.sites import page

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="root's rights are given up in Linux's way")


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def command(project, *words):
    return project.start("forager", *words, prepare=obey_permissions).wait()


def test_every_reading_command_works_and_the_others_say_why_not(project, serve):
    server = serve({"/": page("home", "/otter"), "/otter": page("otter")})
    otter = server.url("a.test", "/otter")
    project.crawl(seeds=server.url("a.test"))
    project.ask("index")
    protect(project.store)
    before = contents(project.store)
    answers = {
        ("status",): "finished",
        ("pages",): otter,
        ("why", otter): "stored",
        ("search", "otter"): otter,
        ("seeds", "list"): "a.test",
        ("report", "-o", "report.html"): "report.html",
        ("copy", "copied"): "2 pages",
    }

    for words, answer in answers.items():
        assert answer in command(project, *words).succeeded().out
    for words in (["submit", otter], ["index"]):
        refused = command(project, *words)
        assert (refused.status, refused.log.startswith("error: ")) == (1, True), refused.log
    assert contents(project.store) == before


@pytest.mark.parametrize("left_out", [(), ("*-shm",)], ids=["as it was left", "without the log's index"])
def test_what_a_killed_crawl_left_in_its_log_is_read(project, tmp_path, left_out):
    with closing(open_for_crawl(str(tmp_path / "live"), "forager")) as store:
        store.commit(Batch(crawl_state={"run": {"reason": "only in the log"}}), max)
        shutil.copytree(tmp_path / "live", project.store, ignore=shutil.ignore_patterns(*left_out))
    protect(project.store)
    before = contents(project.store)

    assert "only in the log" in command(project, "status").succeeded().out
    assert contents(project.store) == before


READER = """
import sys
from scrapy_forager.store import open_for_reading
store = open_for_reading(sys.argv[1])
for _ in sys.stdin:
    print(store.crawl_state()["run"], flush=True)
"""


def test_a_reader_on_a_read_only_mount_sees_what_is_written_by_another_way(tmp_path):
    location = str(tmp_path / "store")
    mounted = ["unshare", "-rm", "sh", "-c", 'mount --bind -o ro "$0" "$0" && exec "$@"', location]

    def write(run):
        store = open_for_crawl(location, "forager")
        store.commit(Batch(crawl_state={"run": run}), max)
        return store

    def read():
        print(file=reader.stdin, flush=True)
        return reader.stdout.readline().strip()

    write("first").close()
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], check=False).returncode:
        pytest.skip("this user cannot mount")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*mounted, sys.executable, "-c", READER, location], **pipes) as reader:
        assert read() == "first"
        write("second").close()
        assert read() == "second"
        with closing(write("third")):
            assert read() == "third"
