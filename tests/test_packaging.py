"""What a user installs: the wheel's contents, and a crawl by the installed copy."""

import json
import sys
from zipfile import ZipFile

import pytest

from support.crawls import SAFE, json_lines
from support.installs import Environment, copy_of_repository, run
from support.sites import page, paths, prose

NOT_SHIPPED = ("tests", "benchmarks", "docs", "setup.py")
SITE = {
    "/": page("Home", "/moved", "/story"),
    "/moved": "<script>location.replace('/new')</script>",
    "/new": page("New"),
    "/story": page("Story", "/copy"),
    "/copy": page("Story", text=prose("Story")),
}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return copy_of_repository(tmp_path_factory.mktemp("packaging") / "repository")


@pytest.fixture(scope="module")
def sources(repository):
    """The root's modules, and every file of its other folders, since those may hold data too."""
    files = [*repository.glob("*.py"), repository / "py.typed", *repository.glob("*/**/*")]
    names = [file.relative_to(repository) for file in files if file.is_file()]
    return {
        f"scrapy_forager/{name.as_posix()}"
        for name in names
        if name.parts[0] not in NOT_SHIPPED and not name.parts[0].endswith(".egg-info")
    }


@pytest.fixture(scope="module")
def wheel(repository):
    # This builds the wheel from the sdist, so it checks both.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", repository.parent, cwd=repository)
    (built,) = repository.parent.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def git_url(repository):
    git_folder = repository.parent / "repository.git"
    git = ("git", f"--git-dir={git_folder}", "-c", "user.name=test", "-c", "user.email=test@example.test")
    run("git", "init", "--bare", git_folder)
    run(*git, "--work-tree=.", "add", ".", ":!*.egg-info", cwd=repository)
    run(*git, "--work-tree=.", "commit", "--no-gpg-sign", "--no-verify", "-m", "Copy", cwd=repository)
    return f"git+{git_folder.as_uri()}"


def test_wheel_holds_every_source_file_and_nothing_else(sources, wheel):
    with ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert "scrapy_forager/spiders/forager.py" in sources
    assert shipped == sources


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_installed_copy_crawls(source, request, serve, tmp_path):
    environment = Environment(tmp_path / "venv")
    assert environment.package_folder is None
    environment.install(request.getfixturevalue(source))
    assert environment.package_folder == environment.packages / "scrapy_forager"

    server = serve(SITE)
    environment.run(
        *("-m", "scrapy", "crawl", "forager", "-a", f"seeds={server.url('site.test')}", "-o", "pages.jl"),
        *("-s", "FORAGER_STORE=crawl", "-s", "DOWNLOAD_DELAY=0"),
        *("-s", f"TWISTED_DNS_RESOLVER={SAFE['TWISTED_DNS_RESOLVER']}"),
        cwd=tmp_path,
        SCRAPY_SETTINGS_MODULE="scrapy_forager.settings",
    )
    assert paths(json_lines(tmp_path / "pages.jl")) == ["/", "/new", "/story"]

    # Outside any project, the command is found through its entry point alone.
    why = ("forager", "why", server.url("site.test", "/copy"), "--store", "crawl", "--json")
    assert json.loads(environment.run("-m", "scrapy", *why, cwd=tmp_path))["state"] == "duplicate"
