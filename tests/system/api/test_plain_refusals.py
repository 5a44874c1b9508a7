"""What the API says of a value that does not fit, since the console's forms show it."""

import re

from harness.hub import PASSWORD


def patterned_fields(document):
    """Each request's fields that have a pattern, as the route, the key and whether it is a list."""

    def resolved(schema):
        name = schema.get("$ref", "").rpartition("/")[2]
        return document["components"]["schemas"][name] if name else schema

    for path, methods in document["paths"].items():
        for method, route in methods.items():
            content = route.get("requestBody", {}).get("content", {}).get("application/json")
            fields = resolved(content["schema"]).get("properties", {}) if content else {}
            for key, schema in fields.items():
                if "pattern" in resolved(schema.get("items", schema)):
                    yield method.upper(), re.sub("{.*?}", "x", path), key, "items" in schema


def test_every_pattern_is_put_in_words(hub):
    fields = list(patterned_fields(hub.anyone.get("openapi.json")))
    assert len(fields) > 15
    for method, path, key, is_list in fields:
        body = {key: ["a b\n"] if is_list else "a b\n"}
        problems = hub.admin.request(method, path, body, expect=400).json()["problems"]
        (summary,) = [each["summary"] for each in problems if each["summary"].startswith(f"`{key}")]
        assert re.fullmatch(r"`\S+` must (be|have) [^\[\]^$\\{}]{10,}\.", summary), (path, summary)
        assert "openapi" not in str(problems)


def test_sizes_and_ranges_are_put_in_words(hub):
    def summary(method, path, body=None, **options):
        return hub.admin.refused(400, method, path, body, **options)["summary"]

    user = {"name": "ada", "role": "viewer", "password": PASSWORD}
    assert summary("POST", "users", user | {"password": "short"}) == (
        "`password` must have at least 12 characters."
    )
    assert summary("POST", "tokens", {"name": ""}) == "`name` must not be empty."
    assert summary("PUT", "settings/alarms", {"journal_percent": 0.5}) == (
        "`journal_percent` must be a whole number from 1 to 100."
    )
    assert summary("GET", "audit", params={"before": "x"}) == "`before` must be a whole number."
    assert summary("POST", "users", []) == "The request's body must be an object."
