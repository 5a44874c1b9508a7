"""The stand-in's COPY, and the S3 that it reads from."""

import gzip
import json
import subprocess
from decimal import Decimal
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psycopg
import pytest
from botocore.exceptions import ClientError

from devtools.servers import start
from harness import aws
from harness.database import unique_name
from harness.targets import RedshiftTarget
from harness.targets.redshift import connect

BUCKET, ABROAD = "rowtide", "rowtide-abroad"


@pytest.fixture(scope="module")
def database(servers):
    with RedshiftTarget(servers.standin("redshift")) as shared:
        yield shared


class Loader:
    """Puts files into a folder of its own, and loads them into `t`."""

    def __init__(self, db):
        self.db, self.keys, self.folder = db, db.server.keys, unique_name("load")

    def put(self, name, content):
        body = content.encode() if isinstance(content, str) else content
        self.db.s3.put_object(Bucket=BUCKET, Key=f"{self.folder}/{name}", Body=body)
        return f"s3://{BUCKET}/{self.folder}/{name}"

    def copy(self, url, options="", authorization="IAM_ROLE default"):
        self.db.execute(f"COPY t FROM '{url}' {authorization} CSV {options}")
        return self.db.query("SELECT pg_last_copy_count()")[0][0]

    def failure(self, *arguments, **named):
        with pytest.raises(psycopg.Error) as caught:
            self.copy(*arguments, **named)
        return str(caught.value)

    def client(self, key, **options):
        return aws.s3_client(self.db.settings["s3_endpoint"], *key, **options)


@pytest.fixture
def loader(database):
    database.execute("CREATE TABLE t (id int, v varchar(8))")
    yield Loader(database)
    database.execute("ROLLBACK", "DROP TABLE t")
    database.reset()


def code_of(request, **arguments):
    with pytest.raises(ClientError) as caught:
        request(**arguments)
    return caught.value.response["Error"]["Code"]


def test_a_key_is_a_prefix_and_a_manifest_is_a_list(loader):
    one, _ = loader.put("part", "1,a\n"), loader.put("part.2", "2,b\n3,c")
    assert loader.copy(one) == 3
    assert "does not exist" in loader.failure(f"{one}-absent")

    entries = [{"url": one}, {"url": one, "mandatory": True}, {"url": f"{one}-absent"}]
    assert loader.copy(loader.put("list", json.dumps({"entries": entries})), "MANIFEST") == 2
    entries[2]["mandatory"] = True
    assert "Mandatory" in loader.failure(
        loader.put("list", json.dumps({"entries": entries})), "MANIFEST"
    )
    assert loader.db.rows("t", "id") == [(1,), (1,), (1,), (2,), (3,)]


def test_compression_must_be_declared(loader):
    zipped = loader.put("a.gz", gzip.compress(b"1,a\n") + gzip.compress(b"2,b\n"))
    zstd = subprocess.run(["zstd"], input=b"3,c\n", capture_output=True, check=True).stdout
    assert (loader.copy(zipped, "GZIP"), loader.copy(loader.put("b.zst", zstd), "ZSTD")) == (2, 1)
    assert "Load into table" in loader.failure(zipped)
    assert "inflate" in loader.failure(loader.put("plain", "1,a\n"), "GZIP")


def test_s3_itself_judges_the_credentials(loader):
    url, user, session = loader.put("a", "1,a\n"), loader.keys["user"], loader.keys["temporary"]

    def keywords(key):
        return f"ACCESS_KEY_ID '{key.id}' SECRET_ACCESS_KEY '{key.secret}'"

    joined = f"aws_access_key_id={session.id};aws_secret_access_key={session.secret}"
    for right in (
        keywords(user),
        f"{keywords(session)} SESSION_TOKEN '{session.token}'",
        f"CREDENTIALS '{joined};token={session.token}'",
        "CREDENTIALS 'aws_iam_role=arn:aws:iam::123456789012:role/rowtide'",
    ):
        assert loader.copy(url, authorization=right) == 1
    for wrong, complaint in {
        keywords(user._replace(secret="wrong")): "SignatureDoesNotMatch",
        keywords(session): "InvalidAccessKeyId",
        keywords(loader.keys["blind"]): "AccessDenied",
        f"CREDENTIALS '{joined}; token={session.token}'": "Invalid credentials",
        f"{keywords(user)} IAM_ROLE default": "Invalid credentials",
        "": "Invalid credentials",
        "IAM_ROLE 'arn:aws:iam::123456789012:role/other'": "not authorized",
    }.items():
        assert complaint in loader.failure(url, authorization=wrong)


def test_a_bucket_in_another_region_needs_that_named(loader):
    client = loader.client(loader.keys["user"], region="eu-west-1")
    client.put_object(Bucket=ABROAD, Key=loader.folder, Body=b"1,a\n")
    assert "PermanentRedirect" in loader.failure(f"s3://{ABROAD}/{loader.folder}")
    assert loader.copy(f"s3://{ABROAD}/{loader.folder}", "REGION 'eu-west-1'") == 1


def test_fields_take_the_worst_reading(loader):
    url = loader.put("a", '1,\n2,""\n3,\\N\n4,"\\N"\n5, "a,""\r\n" \n6, b \n,c\n')
    loader.copy(url)
    texts = ["", "", None, None, 'a,"\r\n', "b", "c"]
    assert loader.db.rows("t", "id", "v") == list(zip([1, 2, 3, 4, 5, 6, None], texts, strict=True))
    loader.db.execute("DELETE FROM t")
    loader.copy(url, "EMPTYASNULL NULL AS 'b'")
    assert [v for _, v in loader.db.rows("t", "id", "v")][:4] == [None, None, "\\N", "\\N"]


@pytest.mark.parametrize(
    ("kind", "field", "options", "stored"),
    [
        ("numeric(4,1)", "1.29", "", Decimal("1.2")),
        ("numeric(4,1)", "1.29", "ROUNDEC", Decimal("1.3")),
        ("varchar(3)", "ééé", "TRUNCATECOLUMNS", "é"),
        ("varbyte", "00ff", "", b"\0\xff"),
        ("varbyte", '""', "", None),
        ("super", '"{""a"": ""b""}"', "", '{"a":"b"}'),
        ("date", "0044-03-15 BC", "DATEFORMAT 'auto'", "0044-03-15 BC"),
        ("timestamptz", "2024-02-03 04:05:06.789123+01", "", "2024-02-03 03:05:06.789123+00"),
    ],
)
def test_a_field_is_converted(loader, kind, field, options, stored):
    loader.db.execute("DROP TABLE t", f"CREATE TABLE t (c {kind})")
    loader.copy(loader.put("a", f"{field}\n"), options)
    assert loader.db.read("t") == [{"c": stored}]


@pytest.mark.parametrize(
    ("kind", "field", "code"),
    [
        ("varchar(3)", "éé", 1204),
        ("varchar", "a\0b", 1213),
        ("varchar", b"\xff", 1220),
        ("varchar", "a,b", 1202),
        ("varchar", '"open', 1214),
        ("char(3)", "é", 1220),
        ("float8", "NaN", 1208),
        ("smallint", "32768", 1207),
        ("date", "0044-03-15 BC", 1205),
        ("timestamp", "infinity", 1206),
        ("varbyte", "\\x00", 1216),
        pytest.param("varbyte(max)", "00" * (2 << 20), 1216, id="over 4 MB"),
        ("super", "unquoted", 1224),
    ],
)
def test_a_bad_field_fails_the_load_and_its_error_outlives_the_rollback(loader, kind, field, code):
    db = loader.db
    db.execute("DROP TABLE t", f"CREATE TABLE t (c {kind})", "BEGIN")
    url = loader.put(
        "a", b"\\N\n" + (field if isinstance(field, bytes) else field.encode()) + b"\n"
    )
    assert "sys_load_error_detail" in loader.failure(url)
    db.execute("ROLLBACK")
    errors = "SELECT file_name, line_number, column_name, error_code FROM sys_load_error_detail"
    assert db.query(f"{errors} WHERE file_name = '{url}'") == [
        (url.ljust(256), 2, "c".ljust(127), code)
    ]
    assert db.count("t") == 0


def test_a_user_needs_insert_and_sees_only_its_own_errors(loader):
    url = loader.put("a", "bad,a\n")
    loader.failure(url)
    with connect(loader.db.create_user()[1]) as user:
        assert user.execute("SELECT * FROM sys_load_error_detail").fetchall() == []
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            user.execute(f"COPY t FROM '{url}' IAM_ROLE default CSV")


def test_its_s3_knows_buckets_regions_and_session_tokens(loader):
    session, place = loader.keys["temporary"], {"Bucket": BUCKET, "Key": f"{loader.folder}/a b+é"}
    loader.client(session).put_object(**place, Body=b"kept")
    assert loader.db.s3.get_object(**place)["Body"].read() == b"kept"
    assert code_of(loader.client(session._replace(token="x")).get_object, **place) == "InvalidToken"
    forged = loader.client(session._replace(secret="x"))
    assert code_of(forged.get_object, **place) == "SignatureDoesNotMatch"
    assert code_of(loader.db.s3.put_object, Bucket="absent", Key="a") == "NoSuchBucket"


def test_the_faults_of_its_s3_strike_when_switched_on(loader):
    s3, place = loader.db.s3, {"Bucket": BUCKET, "Key": loader.folder}
    loader.db.switch_on("s3_unavailable TIMES 1", "s3_error_in_200 TIMES 1", "s3_denied_delete")
    assert code_of(s3.put_object, **place) == "SlowDown"
    upload = place | {"UploadId": s3.create_multipart_upload(**place)["UploadId"]}
    part = s3.upload_part(**upload, PartNumber=1, Body=b"a")
    upload["MultipartUpload"] = {"Parts": [{"PartNumber": 1, "ETag": part["ETag"]}]}
    assert code_of(s3.complete_multipart_upload, **upload) == "InternalError"
    assert loader.db.events("s3 answer")[-1].endswith(" 200")
    s3.complete_multipart_upload(**upload)
    assert code_of(s3.delete_object, **place) == "AccessDenied"


@pytest.mark.long
def test_the_plain_s3_server_enforces_its_keys():
    with start("s3") as server:
        url, place = urlsplit(server.url), {"Bucket": BUCKET, "Key": "a"}
        endpoint = f"http://{url.hostname}:{url.port}"
        aws.s3_client(endpoint, url.username, url.password).put_object(**place, Body=b"kept")
        reader = aws.s3_client(endpoint, *server.keys["reader"])
        assert reader.get_object(**place)["Body"].read() == b"kept"
        assert code_of(reader.put_object, **place) == "AccessDenied"
        forged = aws.s3_client(endpoint, url.username, "wrong")
        assert code_of(forged.get_object, **place) == "SignatureDoesNotMatch"
        anonymous = HTTPConnection(url.hostname, url.port)
        anonymous.request("GET", f"{url.path}/a")
        assert anonymous.getresponse().status == 403
