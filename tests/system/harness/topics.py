"""Kafka's topics, read and managed with librdkafka's Python client."""

import json
import struct
from dataclasses import dataclass
from functools import cached_property

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic

from harness.waiting import PATIENCE, eventually


def _parsed(data):
    return None if data is None else json.loads(data)


def _payload(document):
    has_schema = isinstance(document, dict) and list(document) == ["schema", "payload"]
    return document["payload"] if has_schema else document


@dataclass(frozen=True)
class Record:
    """`key` and `value` are the JSON payloads, whether or not a schema wraps them."""

    partition: int
    raw_key: bytes | None
    raw_value: bytes | None
    headers: dict[str, bytes | None]

    @cached_property
    def key(self):
        return _payload(_parsed(self.raw_key))

    @cached_property
    def value(self):
        return _payload(_parsed(self.raw_value))

    @property
    def key_schema(self):
        return _parsed(self.raw_key)["schema"]

    @property
    def value_schema(self):
        return _parsed(self.raw_value)["schema"]


class Topics:
    def __init__(self, server):
        self.server = server
        self._client = {"bootstrap.servers": server.address, "log_level": 0}
        self._admin = AdminClient(self._client)

    def names(self, prefix=""):
        return sorted(name for name in self._described() if name.startswith(prefix))

    def partitions(self, topic):
        """0 if there is no such topic."""
        described = self._described().get(topic)
        return len(described.partitions) if described else 0

    def replicas(self, topic):
        """The numbers of replicas that its partitions have."""
        return {len(each.replicas) for each in self._described()[topic].partitions.values()}

    def stored(self, prefix):
        """The bytes of the broker's own files, for the topics that start so."""
        segments = self.server.folder.glob(f"data/{prefix}*/*.log")
        return b"".join(segment.read_bytes() for segment in segments)

    def settings(self, topic):
        (reply,) = self._admin.describe_configs([ConfigResource("topic", topic)]).values()
        return {name: entry.value for name, entry in reply.result(PATIENCE).items()}

    def create(self, topic, partitions=1, settings=None):
        wanted = NewTopic(topic, partitions, config=settings or {})
        self._admin.create_topics([wanted])[topic].result(PATIENCE)

    def read(self, topic, start=OFFSET_BEGINNING):
        """All that it holds now, in each partition's order. Nothing if there is no such topic."""
        unread = set(range(self.partitions(topic)))
        reading = {
            "group.id": "tests",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "fetch.wait.max.ms": 5,
            "fetch.queue.backoff.ms": 5,
        }
        records = []
        with Consumer(self._client | reading) as consumer:
            if unread:
                consumer.list_topics(topic, PATIENCE)  # Or it waits half a second for a leader.
            consumer.assign([TopicPartition(topic, each, start) for each in unread])
            while unread:
                message = consumer.poll(PATIENCE)
                assert message is not None, f"{topic} gave no answer"
                if error := message.error():
                    assert error.code() == KafkaError._PARTITION_EOF, error
                    unread.discard(message.partition())
                else:
                    headers = dict(message.headers() or ())
                    records.append(
                        Record(message.partition(), message.key(), message.value(), headers)
                    )
        return records

    def wait_for(self, topic, count):
        """Reads it once it holds that many records or more."""
        __tracebackhide__ = True

        def filled():
            records = self.read(topic)
            assert len(records) >= count, f"{topic} holds {len(records)} of {count} records"
            return records

        return eventually(filled)

    def batches(self, topic):
        """The number of records and the compression of each, from the broker's own files."""
        codecs = ["none", "gzip", "snappy", "lz4", "zstd"]
        found = []
        for segment in sorted(self.server.folder.glob(f"data/{topic}-*/*.log")):
            data, start = segment.read_bytes(), 0
            while start < len(data):
                size, attributes, count = struct.unpack_from(">8xi9xh34xi", data, start)
                found.append((count, codecs[attributes & 7]))
                start += 12 + size
        return found

    def _described(self):
        return self._admin.list_topics(timeout=PATIENCE).topics
