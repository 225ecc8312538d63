"""What a user installs: the wheel's contents, and a crawl by the installed copy."""

import json
import sys
from zipfile import ZipFile

import pytest

from support.crawls import SAFE, json_lines
from support.installs import Environment, base_install, copy_of_repository, run
from support.sites import page, paths, prose

NOT_SHIPPED = ("tests", "benchmarks", "docs", "setup.py")
SITE = {
    "/": page("Home", "/moved", "/story", "/paper.pdf"),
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


def test_an_install_from_git_has_the_files_of_the_wheel(git_url, sources, tmp_path):
    environment = Environment(tmp_path / "venv")

    environment.install(git_url)

    assert environment.package_folder == environment.packages / "scrapy_forager"
    files = [file for file in environment.package_folder.rglob("*.*") if file.suffix != ".pyc"]
    assert {file.relative_to(environment.packages).as_posix() for file in files} == sources
    assert "status" in environment.run("-m", "scrapy", "forager", "--help")


def test_the_base_install_crawls_and_names_the_extras_that_it_lacks(wheel, serve, tmp_path):
    environment = Environment(tmp_path / "venv", only=base_install())
    assert environment.package_folder is None
    environment.install(wheel)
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
    def command(*arguments, status=0):
        return environment.run(
            "-m", "scrapy", "forager", *arguments, "--store", "crawl", cwd=tmp_path, status=status
        )

    assert json.loads(command("why", server.url("site.test", "/copy"), "--json"))["state"] == "duplicate"
    assert "scrapy-forager[pdf]" in command("why", server.url("site.test", "/paper.pdf"))
    assert "scrapy-forager[parquet]" in command("export", "-o", "pages.parquet", status=1)
    [complaint] = command("index", status=1).splitlines()
    assert "scrapy-forager[search]" in complaint
