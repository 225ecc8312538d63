"""The manual is held to the code."""

import argparse
import inspect
import json
import re
import shlex
import shutil
from configparser import ConfigParser
from dataclasses import fields
from functools import partial
from pathlib import Path

import pytest

import scrapy_forager
from scrapy_forager.commands.cli import Command
from scrapy_forager.model.items import PageItem
from scrapy_forager.model.records import State
from scrapy_forager.options import PREFIX, Options
from scrapy_forager.options.sites import SiteRule
from scrapy_forager.spiders.forager import ForagerSpider
from support.conditions import unset_variable
from support.crawls import json_lines
from support.installs import run
from support.sites import page, paths

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
README = PAGES[0].read_text()
MANUAL = "\n".join(path.read_text() for path in PAGES)
REFERENCE = (ROOT / "docs" / "reference.md").read_text()
SETTINGS = {PREFIX + option.name.upper(): option for option in fields(Options)}
SITE = {"/": page("An example", "/story"), "/story": page("Story", "/copy"), "/copy": page("Story")}
LOOKS = ["status", "why https://example.com/", "report -o report.html", "index", "search example"]
USERS_SPIDER = """
import scrapy

class Stories(scrapy.Spider):
    name = "stories"
    start_urls = [{url!r}]
    custom_settings = {{"DOWNLOAD_DELAY": 0}}

    def parse(self, response):
        yield {{"url": response.url, "body": response.css("main p::text").get()}}
        yield from response.follow_all(css="a")
"""


def examples(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def commands(text):
    lines = "".join(examples(text, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True) for line in lines]


def table(heading):
    """The rows of the reference's table whose first column has this heading, as lists of cells."""
    rows = re.search(rf"^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", REFERENCE, re.MULTILINE)[1]
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows.splitlines()]


def names(*cells):
    return set(re.findall(r"`([^`]+)`", " ".join(cells)))


def first_column(heading):
    return names(*(row[0] for row in table(heading)))


def as_a_user(project, *arguments):
    """Run `scrapy` with the settings that the folder's scrapy.cfg names, and no others."""
    prepare = partial(unset_variable, "SCRAPY_SETTINGS_MODULE")
    return project.start(*arguments, prepare=prepare).wait().succeeded().out


@pytest.fixture(scope="module")
def parser():
    made = argparse.ArgumentParser()
    Command().add_options(made)
    return made


def test_the_commands_of_the_readme(project, serve):
    url = serve(SITE).url("127.0.0.1")
    shutil.copy(ROOT / "scrapy.cfg", project.directory)
    said = {}

    # What sets up an environment takes minutes, so it is only checked.
    for command in commands(README.replace("http://127.0.0.1:8000/", url)):
        match command:
            case ["make", target]:
                assert f"scrapy forager {target}" in run("make", "--dry-run", target, cwd=ROOT)
            case [".", script]:
                assert script == ".venv/bin/activate"
            case ["pip", "install", _] | ["python", "-m", "http.server", *_]:
                pass  # test_packaging.py installs, and `serve` stands in for the server
            case _:
                assert command[0] == "scrapy"
                as_a_user(project, *command[1:])
    for command in LOOKS:
        words = shlex.split(command.replace("https://example.com/", url))
        said[words[0]] = as_a_user(project, "forager", *words, "--store", "crawl")

    assert paths(json_lines(project.directory / "pages.jl")) == ["/", "/story"]
    assert "finished" in said["status"]
    assert re.search(r"state +stored", said["why"])
    assert f"{url}copy" in (project.directory / "report.html").read_text()
    assert "An example" in said["search"]


def test_the_manual_installs_the_extras_that_exist():
    setup = ConfigParser()
    setup.read(ROOT / "setup.cfg")
    extras = {*setup["options.extras_require"]} - {"dev", "benchmarks", "fuzz"}

    assert set(re.findall(r"^\| `(\w+)` \|", README, re.MULTILINE)) == extras
    assert set(",".join(re.findall(r"pip install '\.\[(.*?)\]'", MANUAL)).split(",")) <= extras


def test_the_readmes_settings_in_a_new_project(project, serve):
    [example] = examples(README, "python")
    as_a_user(project, "startproject", "news", ".")
    settings = project.directory / "news" / "settings.py"
    assert settings.read_text().count("ADDONS = {}\n") == 1
    settings.write_text(settings.read_text().replace("ADDONS = {}\n", example))
    spider = USERS_SPIDER.format(url=serve(SITE).url("127.0.0.1"))
    (project.directory / "news" / "spiders" / "stories.py").write_text(spider)

    as_a_user(project, "crawl", "stories", "-o", "stories.jl")

    assert paths(json_lines(project.directory / "stories.jl")) == ["/", "/story"]
    assert json.loads(as_a_user(project, "forager", "status", "--json"))["run"] == "finished"


def test_every_example_gives_settings_and_flags_that_exist(parser):
    for example in examples(MANUAL, "python"):
        if re.match(r"(#.*\n)*[A-Z_]+ = ", example):
            exec(example, settings := {})
            Options.from_settings(settings)
    for command in commands(MANUAL):
        Options.from_settings(dict(word.split("=", 1) for word in command if word.startswith(PREFIX)))
        if command[:2] == ["scrapy", "forager"]:
            _, rest = parser.parse_known_args(command[2 : command.index("<") if "<" in command else None])
            assert not rest, command


def test_the_reference_gives_every_setting_with_its_default():
    stated = {name.strip("`"): default for name, default, _ in table("Setting")}

    assert stated.keys() == SETTINGS.keys()
    for name, option in SETTINGS.items():
        if stated[name].startswith("none"):
            assert option.default in (None, "", (), frozenset()), name
        elif name != "FORAGER_PARSE_PROCESSES":  # that goes by the machine
            read = getattr(Options.from_settings({name: stated[name].split("`")[1]}), option.name)
            assert getattr(read, "__dict__", read) == getattr(option.default, "__dict__", option.default), (
                name
            )


def test_the_reference_lists_every_site_key_argument_field_state_and_name():
    parameters = inspect.signature(ForagerSpider).parameters.values()
    arguments = {given.name for given in parameters if given.default is not given.empty} - {"name"}

    assert first_column("Key in `FORAGER_SITES`") == {key.name for key in fields(SiteRule)} - {"name"}
    assert first_column("Argument") == arguments
    assert first_column("Field") == PageItem.__annotations__.keys()
    assert first_column("State") == set(State)
    assert first_column("Name in `scrapy_forager`") == {*scrapy_forager.__all__, "settings"}


def test_the_reference_lists_every_command_and_flag(parser):
    shared = first_column("Flag of every command") | {"-h", "--help"}
    listed = {re.sub(r" [A-Z].*", "", row[0].strip("`")): names(row[2]) for row in table("Command")}

    assert listed == {name: flags - shared for name, flags in flags_by_command(parser)}


def flags_by_command(parser, *words):
    choices = [action.choices for action in parser._actions if isinstance(action.choices, dict)]
    if not choices:
        yield " ".join(words), set(parser._option_string_actions)
    for word, inner in choices[0].items() if choices else ():
        yield from flags_by_command(inner, *words, word)


def test_the_reference_lists_the_json_fields_of_status_and_why(project, serve):
    url = serve(SITE).url("a.test")
    project.crawl(seeds=url)
    listed = {row[0].strip("`").split()[0]: names(row[-1]) for row in table("Command") + table("Each of")}

    [status], why = project.ask("status"), project.why(url)

    assert (listed["status"], listed["why"]) == (status.keys(), why.keys())
    assert (listed["sites"], listed["history"]) == (
        status["sites"][0].keys() - State,
        why["history"][0].keys(),
    )


def test_no_page_names_a_setting_that_does_not_exist():
    assert set(re.findall(r"FORAGER_[A-Z_]+", MANUAL)) <= SETTINGS.keys()


def test_the_readme_leads_to_every_page():
    assert [path.name for path in PAGES[1:] if f"({path.relative_to(ROOT)})" not in README] == []


def test_links_within_the_manual_lead_somewhere():
    broken = []
    for source in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", source.read_text()):
            target = source.parent / name if name else source
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{source.name}: {name}#{anchor}")
    assert broken == []


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
