"""Schemathesis against a hub, kept from sending the hub anywhere but to the test's own servers."""

import json
import zlib
from urllib.parse import quote, urlsplit

import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
)

from harness.hub import PASSWORD, Client
from harness.waiting import eventually

CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]

# Operations whose body has no place for an address. Any other must be pinned by `Fuzzer`.
ADDRESSLESS = {
    *["set_up", "sign_in", "change_password", "create_user", "change_user", "create_token"],
    *["set_allowances", "set_alarm_settings", "check_pipeline", "create_tables", "put_entity"],
    *["preview_entities", "add_entities", "edit_entities", "delete_entities", "start_entities"],
    *["pause_entities", "copy_entities", "resync_entities", "verify_entities", "repair_entities"],
    *["retry_quarantine", "discard_quarantine", "connect_set_offsets", "sign_in_by_link"],
    *["run_query", "export_query", "put_schedule", "preview_start", "approve_entities"],
    *["preview_resync", "list_shared_tables", "wait_for_entities"],
}
PROPERTIES = [
    *["table.include.list", "column.exclude.list", "message.key.columns", "snapshot.mode"],
    *["transforms", "max.batch.size", "decimal.handling.mode", "custom.metric.tags", "unknown"],
]


def as_object(value):
    return value if isinstance(value, dict) else {}


def one_of(choices, value):
    """Picks by the fuzzed `value`, so that a seed repeats the choice."""
    return choices[zlib.crc32(repr(value).encode()) % len(choices)]


class Fuzzer:
    """`pipeline` is a HubPipeline with the table t, on a hub with --kafka. `webhook` is a URL."""

    def __init__(self, pipeline, webhook):
        self.pipeline = pipeline
        self.hub = pipeline.hub
        self.webhook = webhook
        self.statuses = {}  # Those that each operation has answered with.
        self._pins = {
            "create_pipeline": self._pin_pipeline,
            "put_pipeline": self._pin_pipeline,
            "preview_pipeline": self._pin_pipeline,
            "test_connection": self._pin_connection,
            "create_channel": self._pin_channel,
            "change_channel": self._pin_channel,
            "connect_create": lambda body: (
                body | {"config": self._pin_connector(body.get("config"))}
            ),
            "connect_put_config": self._pin_connector,
            "connect_patch_config": self._pin_connector,
            "connect_validate": self._pin_connector,
        }
        # Where fuzzed changes of users cannot reach it.
        name = pipeline.local.name
        self.hub.admin.post("users", {"name": name, "role": "admin", "password": PASSWORD})
        self._session = Client(self.hub).sign_in(name)
        pipeline.api = Client(self.hub, self._session.post("tokens", {"name": "fuzz"})["secret"])
        self._known = {"pipeline": name, "target": "main", "table": "t"}
        self._known |= {"user": "victim", "channel": "hook", "connector": f"{name}_c", "task": "0"}
        self._known["plugin"] = "PostgresConnector"

    def run(self, examples, first_seed):
        schema = schemathesis.openapi.from_dict(self.hub.anyone.get("openapi.json"))
        failures = []
        for result in schema.get_all_operations():
            operation = result.ok()
            # A stream has no end to wait for.
            if "text/event-stream" in str(operation.definition.raw["responses"]):
                continue
            try:
                self._fuzz(operation, examples, first_seed)
            except FailureGroup as failure:
                failures.append(f"{operation.label}\n{failure.message}")
        assert not failures, "\n\n".join(failures)

    def _fuzz(self, operation, examples, first_seed):
        name = operation.definition.raw["operationId"]
        takes_body = "requestBody" in operation.definition.raw
        is_safe = not takes_body or name in ADDRESSLESS or name in self._pins
        assert is_safe, f"add {name} to ADDRESSLESS, or pin the addresses in its body"
        self._put_back(operation.path)
        client = self._session if name == "create_token" else self.pipeline.api
        cases = operation.as_strategy(GenerationMode.POSITIVE)
        if takes_body or operation.query:
            cases |= operation.as_strategy(GenerationMode.NEGATIVE)

        @seed(first_seed)
        @settings(
            max_examples=examples,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(cases)
        def answers_soundly(case):
            self._aim(name, case)
            response = case.call(self.hub.url, session=client.http)
            self.hub.replies.append(response.content.decode())
            self.statuses.setdefault(name, set()).add(response.status_code)
            case.validate_response(response, checks=CHECKS)

        answers_soundly()

    def _put_back(self, path):
        """Undoes what earlier operations did to the things that this one needs."""
        api = self.pipeline.api
        if "{pipeline}" in path:
            self.pipeline.save(start=True)
        if "{connector}" in path:
            for other in set(api.get("/connectors")) - {self._known["connector"]}:
                api.delete(f"/connectors/{quote(other, safe='')}")  # It has the slot.
            api.put(f"/connectors/{self._known['connector']}/config", self._pin_connector({}))
        if "{job}" in path:
            # An earlier operation's job may still be running.
            self._known["job"] = eventually(lambda: self.pipeline.post("verify"))["id"]
        if "{user}" in path:
            api.request("POST", "users", {"name": "victim", "role": "viewer", "password": PASSWORD})
        if "{channel}" in path:
            for channel in api.get("channels")["channels"]:
                api.delete(f"channels/{channel['name']}")
            api.post("channels", {"name": "hook", "type": "webhook", "url": self.webhook})

    def _aim(self, name, case):
        """Most paths get names that exist, or every answer would be 404."""
        case.headers.pop("Authorization", None)
        case.cookies.clear()
        for key, value in case.path_parameters.items():
            known = self._known.get(key, value)
            case.path_parameters[key] = one_of([known] * 7 + [value], [case.body, value])
        if name in self._pins:
            case.media_type = "application/json"
            case.body = self._pins[name](as_object(case.body))

    def _pin_pipeline(self, body):
        config = self.pipeline.local.config
        fuzzed = body.get("document", body.get("yaml"))
        section = one_of(["entities", "defaults", "journal", "memory", "labels"], fuzzed)
        document = config | ({section: fuzzed} if fuzzed else {})
        rest = {key: value for key, value in body.items() if key not in ("document", "yaml")}
        as_text = {"yaml": json.dumps(document, default=str)}
        return rest | (as_text if "yaml" in body else {"document": document})

    def _pin_connection(self, body):
        return body | {"connection": self.pipeline.local.config["source"]}

    def _pin_connector(self, properties):
        """Fuzzed values go only to properties that hold no address."""
        source = urlsplit(self.pipeline.local.config["source"])
        name = self._known["connector"]
        pinned = {
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "database.hostname": source.hostname,
            "database.port": source.port,
            "database.user": source.username,
            "database.password": source.password,
            "database.dbname": source.path[1:],
            "plugin.name": "pgoutput",
            "slot.name": name,
            "topic.prefix": name,
        }
        return pinned | {one_of(PROPERTIES, v): v for v in as_object(properties).values()}

    def _pin_channel(self, body):
        return body | {"url": self.webhook}
