import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

from scrapy_forager.commands.web.server import WebServer
from support.crawls import Project
from support.redis_server import RedisServer
from support.sites import answering

# Scrapy's cookie middleware would download the suffix list; crawls in subprocesses inherit this.
os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""
# Without cached bytecode, each of those would compile the whole package.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(Path(__file__).parent), os.getenv("PYTHONPATH")])
)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The public test data, which is kept beside the repository."""
    path = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not path.is_dir():
        pytest.skip("the public test data is not beside this checkout")
    return path


@pytest.fixture
def serve():
    """Serve a dict of pages, or a function of the hit, until the test ends."""
    with ExitStack() as servers:
        yield lambda site, addresses=("127.0.0.1",): servers.enter_context(
            WebServer(site if callable(site) else answering(site), addresses)
        )


@pytest.fixture
def redis_server(tmp_path):
    with RedisServer(tmp_path) as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    return redis_server.url


@pytest.fixture
def new_project(tmp_path):
    """Make a project from its settings. The processes that it starts end with the test."""
    projects = []

    def make(settings=None):
        projects.append(Project(tmp_path / f"project{len(projects)}", settings))
        return projects[-1]

    yield make
    for project in projects:
        project.close()


@pytest.fixture
def project(new_project):
    return new_project()
