"""What rendering costs, what it leaves alone, and what a kill leaves of it. Linux only.

    unshare -n sh -c 'ip link set lo up && python benchmarks/rendering.py {cpu,manuals,kills}'

cpu      scripted_site.py, crawled with FORAGER_RENDER=auto, with `always`, and by Crawlee's adaptive crawler.
         The CPU is that of all processes, the browser's included, less the start-up that metered.py names.
manuals  Debian's manuals with `auto` and `never`: the same pages must be kept, and few rendered.
kills    The web of kills.py with a shell for each page, killed at random moments and resumed.

The exit status is 1 if a goal is missed.
"""

import argparse
import ctypes
import logging
import os
import resource
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from threading import Event, Thread
from urllib.parse import urlsplit

import manuals
import psutil
from crawls import concurrency, crawl, crawl_with
from scrapy.logformatter import LogFormatter
from scripted_site import ScriptedSite
from usage import INTERVAL

from scrapy_forager.commands.web.server import Reply, WebServer

GOALS = {"always": 5, "crawlee": 1}  # how many times less CPU `auto` is to use
FIRST_PAGES, MOST_RENDERED = 100, 0.03
GRACE = 5  # seconds in which a crawl's processes must follow it
PR_SET_CHILD_SUBREAPER = 36
SHELL = """<!doctype html><html lang=en><head><title>Acme</title></head><body><div id=app></div><script>
fetch(`/content${location.pathname}`).then(async reply => app.innerHTML = await reply.text());
</script></body></html>"""


class WithoutItems(LogFormatter):
    """A manual's text has tracebacks, which would pass for the crawl's own."""

    def scraped(self, item, response, spider):
        return {"level": logging.DEBUG, "msg": "Scraped from %(src)s", "args": {"src": response}}


def adopt_orphans():
    """Whatever a crawl starts then stays among this process's descendants, and no other process is one."""
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise SystemExit("This process cannot adopt orphans.")


def descendants():
    return set(psutil.Process().children(recursive=True))


def end_leftovers(spared=frozenset()):
    """Wait for the descendants to end, and give the names of those that had to be killed."""
    deadline, killed = time.monotonic() + GRACE, {}
    while left := descendants() - spared:
        for process in left:
            with suppress(psutil.NoSuchProcess, ChildProcessError):
                if time.monotonic() > deadline and process.status() != psutil.STATUS_ZOMBIE:
                    killed[process] = process.name()
                    process.kill()
                os.waitpid(process.pid, os.WNOHANG)
        time.sleep(INTERVAL)
    return list(killed.values())


@contextmanager
def counting_cpu():
    """Gives a dict that ends up with two counts of the descendants' CPU seconds. Either can only fall short.

    The kernel's misses a process whose parent declines to wait for it; samples miss each one's last moment.
    """
    counts, seen, done = {}, {}, Event()

    def sample():
        while not done.wait(INTERVAL):
            for process in descendants():
                with suppress(psutil.NoSuchProcess):
                    seen[process] = sum(process.cpu_times()[:2])

    def waited_for():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, thread = waited_for(), Thread(target=sample)
    thread.start()
    try:
        yield counts
    finally:
        end_leftovers()
        done.set()
        thread.join()
    counts.update(kernel=waited_for() - before, sampled=sum(seen.values()))


def is_whole(item, site):
    text = " ".join(item["text"].split())
    return all(paragraph in text for paragraph in site.paragraphs[urlsplit(item["url"]).path])


def measure(site, contender):
    """Print a row, and give the CPU seconds and the number of whole pages."""
    with WebServer(site.answer) as server, counting_cpu() as counts:
        seed = server.url("127.0.0.1")
        if contender == "crawlee":
            crawling, stat = crawl_with("crawlee_adaptive.py", [seed]), "renders"
        else:
            crawling = crawl("forager", seed, concurrency(8) | {"FORAGER_RENDER": contender})
            stat = "forager/render/pages"
        with crawling as run:
            whole = len({item["url"] for item in run.items if is_whole(item, site)})
            start_up = run.start_up
    cpu = max(counts.values()) - start_up
    print(
        f"{contender:8}{whole:6} of {len(site.paragraphs)} whole{run.stat(stat):6} renders{cpu:8.1f} s"
        f"  (with {start_up:.1f} of start-up: {counts['kernel']:.1f} by the kernel,"
        f" {counts['sampled']:.1f} sampled)",
        flush=True,
    )
    return cpu, whole


def compare_cpu(options):
    site = ScriptedSite(options.pages)
    results = {contender: measure(site, contender) for contender in options.contenders}
    if "auto" not in results:
        return
    cpu, whole = results["auto"]
    yield verdict(f"auto has {whole} whole pages, goal {options.pages}", whole == options.pages)
    for other, goal in GOALS.items():
        if other in results:
            ratio = results[other][0] / cpu
            yield verdict(f"{other} / auto: {ratio:.2f}, goal {goal}", ratio >= goal)


def compare_manuals(options):
    manuals.require(options.sites)
    for name in options.sites:
        kept = {}
        with manuals.serve(name) as server:
            for mode in ("never", "auto"):
                settings = concurrency(8) | {"FORAGER_RENDER": mode, "LOG_LEVEL": "DEBUG"}
                # The log's order tells which renders came after the first pages.
                settings |= {"LOG_FORMAT": "%(name)s %(message)s", "LOG_FORMATTER": "rendering.WithoutItems"}
                with crawl("forager", server.url(manuals.HOST, "/index.html"), settings) as run:
                    kept[mode] = {item["url"] for item in run.items}
                    rendered = sum(bool(item.get("rendered")) for item in run.items)
        counts = {stat: run.stat(f"forager/render/{stat}") for stat in ("pages", "samples", "paid")}
        print(f"{name}  kept {len(kept['never'])} with never, {len(kept['auto'])} with auto")
        print(f"{name}  renders: {counts}; items with `rendered`: {rendered}")
        different = sorted(kept["auto"] ^ kept["never"])
        yield verdict(f"{name}  kept by one alone: {len(different)} {different[:5]}, goal 0", not different)
        # Counting down from the total means that a render which the log does not show counts as a late one.
        late = counts["pages"] - early_renders(run.log)
        share = late / max(len(kept["auto"]) - FIRST_PAGES, 1)
        line = f"{name}  renders after {FIRST_PAGES} pages: {late}, {share:.1%}, goal {MOST_RENDERED:.0%}"
        yield verdict(line, share <= MOST_RENDERED)


def early_renders(log):
    items = renders = 0
    for line in log.splitlines():
        items += line.startswith("scrapy.core.scraper Scraped from")
        if items == FIRST_PAGES:
            break
        renders += line.startswith("scrapy_forager.middlewares.rendering Rendered ")
    return renders


def as_shells(answer):
    def answer_with_shell(hit):
        if hit.path.startswith("/content/"):
            return answer(replace(hit, path=hit.path.removeprefix("/content")))
        reply = answer(hit)
        return Reply(SHELL) if reply and reply.status == 200 else reply

    return answer_with_shell


def survive_kills(options):
    import kills  # It sets this process's environment for the tests' helpers.

    pages, article_at = kills.make_web(options.kills * kills.PAGES_A_KILL)
    random, totals, left = Random(options.seed), Counter(), []
    with TemporaryDirectory() as directory, WebServer(as_shells(kills.answering(pages))) as server:
        project = kills.Project(Path(directory))
        arguments = {"seeds": server.url("site0.test", "/0"), "scope": "any", "feed": "all.jl"}
        project.start("version").wait()
        fork_server = descendants()
        while not kills.has_finished(project, "forager"):
            run = project.start_crawl(settings={"LOG_LEVEL": "DEBUG", "FORAGER_RENDER": "auto"}, **arguments)
            if totals["kills"] < options.kills and kills.kill_at_random(run, server, random):
                totals["kills"] += 1
                totals["kills after a render"] += "Rendered " in run.log
            else:
                run.wait(timeout=3600).succeeded()
            left += end_leftovers(fork_server)
        totals.update(kills.check(project, "forager", article_at))
    print(", ".join(f"{name} {count}" for name, count in totals.items()))
    yield verdict(f"{options.kills} kills", totals["kills"] == options.kills)
    yield verdict("no faults", not any(totals[name] for name in kills.FAULTS))
    yield verdict(f"processes left after {GRACE} s: {dict(Counter(left)) or 0}, goal 0", not left)


def verdict(line, is_met):
    print(f"{line}: {'met' if is_met else 'MISSED'}", flush=True)
    return is_met


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("cpu")
    command.set_defaults(run=compare_cpu)
    command.add_argument("--pages", type=int, default=1000)
    command.add_argument(
        "--contenders", nargs="+", choices=["auto", "never", *GOALS], default=["auto", *GOALS]
    )
    command = commands.add_parser("manuals")
    command.set_defaults(run=compare_manuals)
    command.add_argument("--sites", nargs="+", choices=manuals.MANUALS, default=["pg", "dj", "py"])
    command = commands.add_parser("kills")
    command.set_defaults(run=survive_kills)
    command.add_argument("--kills", type=int, default=20)
    command.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if any(state.isup for name, state in psutil.net_if_stats().items() if name != "lo"):
        parser.error("a browser may reach for outside hosts: run this with loopback alone, as --help shows")
    adopt_orphans()
    return int(not all(list(options.run(options))))


if __name__ == "__main__":
    raise SystemExit(main())
