"""Pipelines into the shared broker."""

from types import SimpleNamespace

import pytest

from harness.pipeline import Pipeline


class KafkaPipeline(Pipeline):
    def __init__(self, folder, source, topics, entities, settings):
        target = SimpleNamespace(url=topics.server.url, method=None)
        super().__init__(folder, source, target, entities)
        self.topics = topics
        self.set_target(**settings)

    def topic(self, table="t"):
        schema = "public" if self.source.url.startswith("postgres") else self.source.name
        return f"{self.name}.{schema}.{table}"

    def records(self, table="t"):
        return self.topics.read(self.topic(table))

    def events(self, table="t"):
        """Each as (op, before, after), with no tombstones."""
        values = [record.value for record in self.records(table) if record.value]
        return [(value["op"], value["before"], value["after"]) for value in values]

    def last_rows(self, table="t"):
        """What a consumer ends up with that keeps the latest row of each key."""
        latest = {record.raw_key: record.value for record in self.records(table)}
        return [value["after"] for value in latest.values() if value and value["after"]]


@pytest.fixture
def to_kafka(tmp_path, request, topics):
    """Makes a pipeline. Keywords are the target's settings, but for `source` and `through`."""

    def make(*entities, source=None, through=topics, **settings):
        source = source or request.getfixturevalue("source")
        # A topic that the broker makes takes a second to be found.
        return KafkaPipeline(
            tmp_path, source, through, entities, {"create_topics": True} | settings
        )

    return make
