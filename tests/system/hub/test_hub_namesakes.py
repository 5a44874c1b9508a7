"""No two of a hub's pipelines come to share a slot or a publication."""

import pytest


@pytest.mark.usefixtures("small_table")
def test_a_pipeline_cannot_take_what_another_has(hub, on_hub, source, postgres):
    pipeline = on_hub(postgres, "t").run()
    name, api = pipeline.local.name, hub.admin

    def document(other, **settings):
        return {"document": pipeline.local.config | {"name": other, "entities": []} | settings}

    def refusal(other, **settings):
        problem = api.refused(409, "POST", "pipelines", document(other, **settings))
        assert api.refused(409, "PUT", f"pipelines/{other}", document(other, **settings)) == problem
        assert name in problem["summary"] and "drop" not in problem["fix"]
        return problem["code"]

    assert refusal(name.upper()) == refusal(name.replace("_", "-")) == "pipeline.exists"
    same_slot = {"url": source.url, "slot": pipeline.local.slot}
    shares = "pipeline.shares_source_object"
    assert refusal(f"{name}_inserts") == refusal("other", source=same_slot) == shares
    tested = api.refused(
        409, "POST", "connections/test", {"role": "source", "connection": same_slot}
    )
    assert tested["code"] == shares

    api.post("pipelines", document("other"))
    edited = api.refused(409, "PUT", "pipelines/other", document("other", source=same_slot))
    assert edited["code"] == shares
    assert {one["name"] for one in api.get("pipelines")["pipelines"]} == {name, "other"}
    pipeline.save()
    source.execute("UPDATE t SET n = 0")
    pipeline.wait_until_equal()
