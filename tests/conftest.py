import os
from pathlib import Path

import pytest
from hypothesis import settings

# Scrapy's cookie middleware would download the suffix list; crawls in subprocesses inherit this.
os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The public test data, which is kept beside the repository."""
    path = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not path.is_dir():
        pytest.skip("the public test data is not beside this checkout")
    return path
