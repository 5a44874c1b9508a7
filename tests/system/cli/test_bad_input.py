"""Each mistake gets its cause and fix, all are reported together, and nothing is left behind."""

import pytest

from devtools.servers import start
from harness.database import Database, change_url
from harness.pipeline import Pipeline
from harness.program import rowtide
from harness.servers import loopback_port

pytestmark = pytest.mark.usefixtures("small_table")

SECRET = "s3cret-Xq7"


@pytest.fixture
def pipeline(new_pipeline, postgres):
    return new_pipeline(postgres, "t")


def assert_refused(pipeline, *words, status=1):
    """`check` and `run` both name every word, for programs and for people."""
    for result in (pipeline.command("check", expect=status), pipeline.catch_up(expect=status)):
        assert [word for word in words if word not in result.complaint] == [], result
        assert all(p["code"] and p["summary"] and p["fix"] for p in result.problems), result
        assert SECRET not in result.output
    for_people = pipeline.text("run", "--verbose", "--until", "caught-up", expect=status)
    assert [word for word in words if word not in for_people.output] == [], for_people
    assert SECRET not in for_people.output
    assert pipeline.source.leftovers() == []
    assert all(target.tables() == [] for target in pipeline.targets.values())


def test_wrong_usage_exits_with_2(pipeline):
    file = pipeline.arguments("run")[1:]
    for arguments in (
        [],
        ["rnu"],
        ["run"],
        ["run", *file, "--until", "tomorrow"],
        ["run", *file, "--timeout", "soon"],
        ["run", *file, "--frobnicate"],
        ["run", "--from", pipeline.source.url, "t"],
        ["quarantine"],
    ):
        refused = rowtide(*arguments, expect=2)
        assert refused.output
        assert pipeline.source.url not in refused.output


@pytest.mark.parametrize(
    "content",
    [None, b"", b"name: [unclosed", b"- a list", b"\x00\xff\xfe binary", b"a: " + b"[" * 100_000],
    ids=["absent", "empty", "broken", "list", "binary", "deep"],
)
def test_a_file_that_is_no_pipeline(tmp_path, content):
    file = tmp_path / "shop.yaml"
    if content is not None:
        file.write_bytes(content)
    refused = rowtide("run", file, "--state", tmp_path / "state", "--json", expect=2)
    assert "shop.yaml" in refused.complaint
    assert all(p["code"].startswith("config.") and p["fix"] for p in refused.problems)


def test_all_mistakes_in_a_file_come_together_with_their_lines(pipeline, tmp_path):
    file = tmp_path / "shop.yaml"
    source = change_url(pipeline.source.url, user="someone", password=SECRET)
    file.write_text(
        f"""\
name: shop
source: {source}
targets:
  first: {source.replace("postgres:", "postgress:", 1)}
  second: ${{NOT_SET_ANYWHERE}}
entities:
  - table: t
    on_bad_rows: quarantine
    copy: {{readers: 11}}
    target: third
"""
    )
    refused = rowtide("check", file, "--state", pipeline.state, "--json", expect=2)
    expected = {
        "config.unknown_scheme": ("4", "postgres"),
        "config.unset_variable": ("5", "NOT_SET_ANYWHERE"),
        "config.unknown_key": ("8", "`on_bad_row`"),
        "config.bad_value": ("9", "10"),
        "config.unknown_target": ("10", "third"),
    }
    found = {problem["code"]: str(problem) for problem in refused.problems}
    assert found.keys() == expected.keys()
    for code, words in expected.items():
        assert all(word in found[code] for word in words), found[code]
    assert SECRET not in refused.output


def test_a_file_as_editors_save_it_with_any_password(pipeline, source, postgres, tmp_path):
    password = "p@ss/w:rd?#%41 'é\" ${X}"
    role, _ = source.create_role("SUPERUSER", password)
    source.execute(
        'CREATE TABLE "Order Notes" (LIKE t INCLUDING ALL); INSERT INTO "Order Notes" TABLE t'
    )
    url = change_url(source.url, user=role, password="${PASSWORD}")
    text = f"""\ufeff# Saved on Windows.

name: {pipeline.name}
source: {url.replace("postgres:", "postgresql:", 1)}
targets:
  main: ${{TARGET}}
entities:
  - PUBLIC.T
  - 'public."Order Notes"'
"""
    file = tmp_path / "my shop.yaml"
    file.write_bytes(text.replace("\n", "\r\n").encode())
    env = {"PASSWORD": password, "TARGET": postgres.url}
    run = ["run", file, "--state", pipeline.state, "--until", "caught-up", "--verbose"]
    done = rowtide(*run, env=env)
    pipeline.assert_equal()
    kept = b"".join(path.read_bytes() for path in pipeline.state.rglob("*") if path.is_file())
    for secret in (password, postgres.url):
        assert secret not in done.output
        assert secret.encode() not in kept


def test_servers_that_refuse_or_never_answer(pipeline, mongodb):
    login = {"user": "someone", "password": SECRET}
    with loopback_port() as closed, loopback_port(silent=True) as silent:
        pipeline.config["targets"] = {
            "closed": change_url(pipeline.targets["main"].url, port=closed, **login),
            "silent": change_url(
                mongodb.url,
                port=silent,
                query="connect_timeout=300ms&timeout=300ms",
                **login,
            ),
        }
        assert_refused(pipeline, str(closed), str(silent))


def test_wrong_passwords_and_databases_come_together(pipeline, source, postgres):
    pipeline.config["source"] = change_url(source.url, user="postgres", password=SECRET)
    pipeline.config["targets"]["main"] = change_url(postgres.url, database="misspelt")
    assert_refused(pipeline, "password", "misspelt")


def test_missing_grants_tables_keys_and_columns_come_together(pipeline, source):
    source.execute(
        "CREATE TABLE keyless (n int); CREATE TABLE forbidden (id int PRIMARY KEY)",
        "CREATE TABLE filtered (id int PRIMARY KEY)",
    )
    role, pipeline.config["source"] = source.create_role(password=SECRET)
    source.execute(f"GRANT SELECT ON t, keyless, filtered TO {role}")
    pipeline.config["entities"] = [
        {"table": "t", "columns": {"no_column": {"skip": True}, "n": {"type": "no_type"}}},
        {"table": "filtered", "where": "no_field = 1"},
        "keyless",
        "forbidden",
        "no_table",
    ]
    mistakes = ("REPLICATION", "keyless", "forbidden", "no_table", "no_column", "no_type")
    assert_refused(pipeline, *mistakes, "no_field")


def test_wal_level_matters_only_for_following_changes(tmp_path, postgres):
    with start("postgres", settings={"wal_level": "replica"}) as server, Database(server) as source:
        source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
        pipeline = Pipeline(tmp_path, source, postgres, ["t"])
        assert_refused(pipeline, "wal_level", "logical", "restart")
        pipeline.copy()
        pipeline.assert_equal()


def test_a_table_is_never_its_own_target(pipeline, source):
    pipeline.config["targets"]["main"] = source.url
    pipeline.set(existing="empty")
    refused = pipeline.catch_up(expect=None)
    assert source.value("SELECT count(*) FROM t") == 3
    assert refused.problems
    assert source.leftovers() == []


def test_text_in_a_file_is_never_run_as_sql(pipeline, source, postgres):
    text = "'); DELETE FROM t; --"
    columns = {"v": {"name": f'"{text}'}, "origin": {"constant": text}}
    where = "v <> '{}'".format(text.replace("'", "''"))
    pipeline.config["entities"] = [{"table": "t", "where": where, "columns": columns}]
    pipeline.catch_up()
    assert postgres.rows("t", "origin") == [(text,)] * 3

    columns["n"] = {"type": "int); DROP TABLE t; --"}
    assert pipeline.catch_up(expect=1).problems
    assert postgres.count("t") == source.value("SELECT count(*) FROM t") == 3


def test_a_state_folder_that_cannot_be_used(pipeline, source):
    pipeline.state.write_text("a file")
    assert pipeline.state.name in pipeline.catch_up(expect=1).complaint
    assert source.leftovers() == []
