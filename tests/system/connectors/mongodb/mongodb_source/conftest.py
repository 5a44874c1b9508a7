"""MongoDB as a source. The tests that take `both` run to MongoDB and to PostgreSQL at once."""

import pytest

from harness.documents import Documents


@pytest.fixture
def mirror(servers):
    with Documents(servers.target("mongodb")) as database:
        yield database


@pytest.fixture
def both(mirror, postgres):
    return {"mirror": mirror, "tables": postgres}


@pytest.fixture
def things(documents):
    """The collection `t`, which most tests need."""
    documents["t"].insert_many(
        [{"_id": 1, "n": 10, "v": "a"}, {"_id": 2, "n": 20, "v": "b"}, {"_id": 3, "n": 30}]
    )
    return documents["t"]
