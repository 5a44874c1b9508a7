"""Redshift: logins, TLS, grants, what `check` says of S3, and where AWS credentials come from."""

import json

import pytest

from devtools.servers.certificates import issue_certificates
from harness.aws import CredentialService
from harness.database import change_url
from harness.program import text_of
from harness.relay import Relay, TlsFront
from harness.servers import loopback_port
from harness.targets.redshift import PASSWORD

NO_KEY = {"aws_access_key_id": None, "aws_secret_access_key": None}
ROLE = "arn:aws:iam::123456789012:role/rowtide"


@pytest.fixture
def redshift(redshift_standin):
    redshift_standin.method = "bulk"
    return redshift_standin


@pytest.fixture
def keys(redshift):
    return redshift.server.keys


@pytest.fixture
def pipeline(small_table, new_pipeline, redshift):
    return new_pipeline(redshift, "t")


def settings_of(key):
    names = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")
    return {name: value for name, value in zip(names, key, strict=True) if value}


def only_problem(pipeline, url):
    pipeline.set_target(url=url)
    (problem,) = pipeline.command("check", expect=1).problems
    return problem


def test_password_database_and_host_faults_are_told_apart(pipeline, redshift, postgres):
    user, _ = redshift.create_user()
    other_system = postgres.url.replace("postgres:", "redshift:", 1)
    with loopback_port() as closed:
        faults = [
            ("redshift.auth_failed", change_url(redshift.url, user=user, password="wrong-secret")),
            ("redshift.no_database", change_url(redshift.url, database="misspelt")),
            ("redshift.unreachable", change_url(redshift.url, port=closed)),
            ("redshift.tls_failed", other_system),  # It offers none.
            ("redshift.wrong_server", change_url(other_system, query="sslmode=disable")),
        ]
        for code, url in faults:
            problem = only_problem(pipeline, url)
            assert problem["code"] == code
            assert "wrong-secret" not in text_of(problem)


def test_the_database_is_reached_over_tls_unless_that_is_turned_off(pipeline, redshift, tmp_path):
    issue_certificates(tmp_path, client_name="stranger")
    for settings, is_plain in (({}, False), ({"sslmode": "disable"}, True)):
        with Relay(redshift.url_with(**settings)) as relay:
            pipeline.set_target(url=relay.url)
            pipeline.command("check")
            assert (b"COPY" in relay.sent) is is_plain

    verified = redshift.url_with(sslmode="verify-full")
    assert only_problem(pipeline, verified)["code"] == "redshift.tls_failed"
    pipeline.set_target(sslrootcert=str(tmp_path / "ca.pem"))
    for url in (verified, redshift.url):
        assert only_problem(pipeline, url)["code"] == "redshift.tls_failed"
    pipeline.set_target(sslrootcert=str(redshift.server.ca_file))
    with Relay(verified, host="127.0.0.2") as unnamed:
        assert only_problem(pipeline, unnamed.url)["code"] == "redshift.tls_failed"
    pipeline.set_target(url=verified)
    pipeline.sync()


def test_s3_is_reached_over_tls_and_its_certificate_is_checked(pipeline, redshift, tmp_path):
    issue_certificates(tmp_path, client_name="unused")
    ours, theirs = str(tmp_path / "ca.pem"), str(redshift.server.ca_file)
    plain = redshift.settings["s3_endpoint"]

    def through(front, **settings):
        return redshift.url_with(s3_endpoint=f"https://127.0.0.1:{front.port}", **settings)

    with TlsFront(plain, tmp_path / "client.pem") as of_another_name:
        refusal = only_problem(pipeline, through(of_another_name, s3_ca_file=ours))
        assert refusal["code"] == "s3.tls_failed"
    with TlsFront(plain, tmp_path / "server.pem") as front:
        for url in (through(front), through(front, s3_ca_file=theirs)):
            assert only_problem(pipeline, url)["code"] == "s3.tls_failed"
        assert not front.sent
        pipeline.set_target(url=through(front, s3_ca_file=ours))
        pipeline.sync()
        assert b".csv.gz HTTP/1.1" in front.sent


def test_an_answer_in_large_tls_records_is_read_to_its_end(pipeline, source):
    """The stand-in's records have up to 16 kB, and PostgreSQL's only 8."""
    pipeline.set_target(query_timeout="5s")
    pipeline.sync()
    for size in range(9_000, 65_000, 8_000):
        source.execute(f"UPDATE t SET v = repeat('x', {size} / 3)")
        pipeline.command("verify", "--repair")
        pipeline.command("verify")


def test_each_missing_grant_is_named_with_the_statement_that_gives_it(pipeline, source, redshift):
    source.execute("CREATE SCHEMA sales; CREATE TABLE sales.u AS TABLE t")
    source.execute("ALTER TABLE sales.u ADD PRIMARY KEY (id)")
    redshift.execute(
        f"REVOKE TEMP ON DATABASE {redshift.name} FROM public",
        "CREATE TABLE t (id int, n int, v varchar(max))",
    )
    pipeline.config["entities"] = ["t", "sales.u"]
    user, url = redshift.create_user("SELECT ON TABLE t")
    pipeline.set_target(url=url)
    for wanted in (["TEMP ON DATABASE"], ["INSERT, DELETE ON TABLE", "CREATE ON DATABASE"]):
        checked = pipeline.command("check", expect=1)
        assert set(checked.codes) == {"redshift.permission_denied"}
        assert len(checked.suggested_sql) == len(wanted)
        assert all(f"GRANT {grant}" in checked.complaint for grant in wanted)
        assert all(user in statement for statement in checked.suggested_sql)
        redshift.execute(*checked.suggested_sql)
    pipeline.sync()


def test_check_sends_a_probe_the_whole_way_and_leaves_nothing(pipeline, redshift):
    assert pipeline.command("check").warnings == []
    assert [each.split()[0] for each in redshift.events("s3")] == ["GET", "PUT", "GET", "DELETE"]
    assert len(redshift.events("sql", "COPY")) == 1
    assert redshift.files() == redshift.tables() == []


def test_check_tells_the_faults_of_s3_apart(pipeline, redshift, keys):
    unknown = keys["user"]._replace(id="AKIAUNKNOWN")
    mistyped = keys["user"]._replace(secret="wrong-secret")
    expired = keys["temporary"]._replace(token="wrong-secret")
    faults = [
        ("s3.no_bucket", "misspelt", {"s3_bucket": "misspelt"}),
        ("s3.bad_credentials", "InvalidAccessKeyId", settings_of(unknown)),
        ("s3.bad_credentials", "SignatureDoesNotMatch", settings_of(mistyped)),
        ("s3.bad_credentials", "InvalidToken", settings_of(expired)),
        ("s3.no_credentials", "aws_profile", NO_KEY),
        ("s3.wrong_region", "Set s3_region to eu-west-1.", {"s3_bucket": "rowtide-abroad"}),
        ("s3.permission_denied", "Allow s3:PutObject", settings_of(keys["reader"])),
        ("s3.permission_denied", "Allow s3:GetObject", settings_of(keys["blind"])),
        ("s3.bad_setting", "without s3://", {"s3_bucket": "s3://rowtide"}),
        ("redshift.load_failed", "not authorized", {"iam_role": f"{ROLE}-other"}),
    ]
    for code, words, settings in faults:
        problem = only_problem(pipeline, redshift.url_with(**settings))
        assert (problem["code"], words in text_of(problem)) == (code, True), problem
        assert "wrong-secret" not in text_of(problem)
    assert redshift.files() == []


def test_an_endpoint_that_does_not_answer_is_named(pipeline, redshift):
    with loopback_port() as closed:
        url = redshift.url_with(s3_endpoint=f"http://127.0.0.1:{closed}")
        assert only_problem(pipeline, url)["code"] == "s3.unreachable"


def test_a_bucket_in_another_region_with_an_odd_prefix(pipeline, redshift):
    abroad = {"s3_bucket": "rowtide-abroad", "s3_region": "eu-west-1"}
    pipeline.set_target(url=redshift.url_with(**abroad, s3_prefix="it's a+b/é&=%"))
    pipeline.set_target(slice_from_rows=1)
    assert pipeline.sync().warnings == []


@pytest.mark.parametrize(("role", "clause"), [(ROLE, f"'{ROLE}'"), ("default", "default")])
def test_with_a_role_no_key_is_sent_to_redshift(pipeline, redshift, keys, role, clause):
    pipeline.set_target(iam_role=role)
    pipeline.sync()
    copies = redshift.events("sql", "COPY")
    assert len(copies) > 1
    assert all(f"IAM_ROLE {clause}" in copy and keys["user"].id not in copy for copy in copies)


def test_credentials_from_settings_variables_a_profile_and_a_process(
    pipeline, source, redshift, keys, tmp_path
):
    key = keys["temporary"]
    answer, config, credentials = (tmp_path / name for name in ("answer", "config", "credentials"))
    fields = dict(zip(("AccessKeyId", "SecretAccessKey", "SessionToken"), key, strict=True))
    answer.write_text(json.dumps({"Version": 1, **fields}))
    config.write_text(f"[profile sso]\ncredential_process = cat '{answer}'\n")
    lines = ["[loads]", *(f"{name} = {value}" for name, value in settings_of(key).items())]
    credentials.write_text("\n".join(lines), "utf-8-sig", newline="\r\n")
    files = {"AWS_CONFIG_FILE": str(config), "AWS_SHARED_CREDENTIALS_FILE": str(credentials)}

    for settings, variables in [
        (settings_of(key), {}),
        ({}, {name.upper(): value for name, value in settings_of(key).items()}),
        ({"aws_profile": "loads"}, files),
        ({}, files | {"AWS_PROFILE": "sso"}),
    ]:
        redshift.reset()
        source.execute("UPDATE t SET n = n + 1")
        pipeline.env = variables
        pipeline.set_target(url=redshift.url_with(**NO_KEY | settings))
        pipeline.sync()
        assert key.token in redshift.events("sql", "COPY")[-1]


@pytest.mark.parametrize("choice", ["instance", "container"])
def test_a_metadata_service_is_asked_only_when_it_is_chosen(pipeline, redshift, keys, choice):
    with CredentialService(keys["temporary"]) as service:
        pipeline.env = service.environment
        assert only_problem(pipeline, redshift.url_with(**NO_KEY))["code"] == "s3.no_credentials"
        assert service.requests == []

        pipeline.set_target(aws_credentials=choice)
        pipeline.sync()
        assert len(service.requests) == {"instance": 3, "container": 1}[choice]

        service.expiration, service.requests = "2001-01-01T00:00:00Z", []
        pipeline.command("check")
        assert len(service.requests) > 3, "credentials near their end are renewed"

        service.key = ("", "", "")
        assert pipeline.command("check", expect=1).codes == ["s3.no_credentials"]


def test_no_command_shows_a_secret_and_no_file_keeps_one(pipeline, redshift, keys):
    key = keys["temporary"]
    _, redshift.url = redshift.create_user(f"CREATE ON DATABASE {redshift.name}")
    pipeline.set_target(url=redshift.url_with(**settings_of(key)))
    shown = []
    for command in (["check"], ["plan"], ["run", "--until", "caught-up"], ["verify"]):
        shown.append(pipeline.command(*command, "--verbose").output)
        shown.append(pipeline.text(*command, "--verbose").output)

    redshift.switch_on("echoed_key")
    failed = pipeline.command("check", "--verbose", expect=1)
    assert "secret=***;token=***" in failed.complaint
    shown.append(failed.output)
    shown += [file.read_text("latin-1") for file in pipeline.state.rglob("*") if file.is_file()]
    for secret in (key.secret, key.token, PASSWORD):
        assert not any(secret in text for text in shown)
