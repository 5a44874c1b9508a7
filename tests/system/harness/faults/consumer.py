"""Kafka as a target that can be judged: by what a consumer makes of each topic."""

from collections import defaultdict

from harness.database import unique_name
from harness.faults import hidden
from harness.targets.base import Difference

FIRST_COLUMNS = ("id", "n", "note", "card")


class ReplayedTopics:
    """Events may repeat, so only the last one of each key counts. Each topic has one partition."""

    method = None

    def __init__(self, topics):
        self.server = topics.server
        self.url = topics.server.url
        self._topics = topics
        self._prefix = unique_name("topics")
        self._offsets = defaultdict(int)
        self._rows = defaultdict(dict)
        self.settings = {
            "compression": "none",  # So that a proxy can tell a write.
            "create_topics": True,
            "topic_prefix": self._prefix,
            "value": {"schemas": False},
            "skip": ["none"],
            "reselect": {"unavailable": True},
        }

    def reconnect(self):
        """Each read has a consumer of its own."""

    def differences(self, expected, table):
        """An event has the columns of its time, so it may lack one that came later."""
        kept = self._replay(f"{self._prefix}.{table.schema}.{table.name}").copy()
        found = []
        for row in expected.rows:
            key, after = f"id={row['id']}", kept.pop(int(row["id"]), None)
            if after is None:
                found.append(Difference("missing", key))
                continue
            for name, text in row.items():
                value = after.get(name, ...)
                is_later = value is ... and name not in FIRST_COLUMNS
                if not is_later and text != (None if value is None else str(value)):
                    detail = f"source {text!r:.80}, event {value!r:.80}"
                    found.append(Difference("wrong", key, name, detail))
        return found + [Difference("extra", f"id={key}") for key in kept]

    def rows(self, table, *columns):
        kept = self._replay(f"{self._prefix}.{table.schema}.{table.name}")
        return sorted(tuple(row[name] for name in columns) for row in kept.values())

    def _replay(self, topic):
        rows = self._rows[topic]
        for record in self._topics.read(topic, self._offsets[topic]):
            hidden.search(topic, record)
            self._offsets[topic] += 1
            if record.value and record.value["op"] == "t":
                rows.clear()
            elif record.value and record.value["after"]:
                rows[record.key["id"]] = record.value["after"]
            else:
                rows.pop(record.key["id"], None)
        return rows
