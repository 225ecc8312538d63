from contextlib import closing

import pytest

from support.searching import Collection


@pytest.fixture
def collection(tmp_path):
    with closing(Collection(tmp_path / "store")) as made:
        yield made
