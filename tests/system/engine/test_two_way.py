"""Two pipelines that sync one table or collection in both directions."""

import itertools
import random
import re
import signal
from contextlib import contextmanager

import psycopg
import pytest

from harness.documents import DocumentLoad, DocumentPipeline, Documents
from harness.faults import failpoints
from harness.hub_pipeline import HubPipeline
from harness.load import Load, create_busy_table
from harness.pipeline import Pipeline
from harness.program import Process
from harness.targets import PostgresTarget
from harness.waiting import wait_until


class SharedLoad(Load):
    """For rows that the other side writes too, and so may have taken a key from."""

    def _commit(self, connection, statements):
        try:
            super()._commit(connection, statements)
        except (psycopg.errors.UniqueViolation, psycopg.errors.DeadlockDetected):
            connection.execute("ROLLBACK")


class TableSide:
    pipeline_class = Pipeline

    def __init__(self, server):
        self.target = PostgresTarget(server)
        self.source = self.target.database

    def fill(self, rows):
        create_busy_table(self.source, "t", rows)

    def load(self, ids, seed):
        return Load(self.source, ["t"], ids, seed)

    def shared_load(self, seed):
        return SharedLoad(self.source, ["t"], range(40), seed)

    def set(self, key, n):
        self.source.execute(f"UPDATE t SET n = {n} WHERE id = {key}")

    def insert(self, key, n):
        self.source.execute(f"INSERT INTO t VALUES ({key}, {n}, '')")

    def delete(self, key):
        self.source.execute(f"DELETE FROM t WHERE id = {key}")

    def get(self, key):
        return self.source.value(f"SELECT max(n) FROM t WHERE id = {key}")

    def last_write(self):
        return self.source.rows("SELECT id, xmin::text FROM t ORDER BY id")


class CollectionSide:
    pipeline_class = DocumentPipeline

    def __init__(self, server):
        self.target = self.source = Documents(server)

    def fill(self, rows):
        self.source.fill("t", rows)

    def load(self, ids, seed):
        return DocumentLoad(self.source["t"], ids, seed)

    def shared_load(self, seed):
        return self.load(range(40), seed)

    def set(self, key, n):
        self.source["t"].update_one({"_id": key}, {"$set": {"n": n}})

    def insert(self, key, n):
        self.source["t"].insert_one({"_id": key, "n": n})

    def delete(self, key):
        self.source["t"].delete_one({"_id": key})

    def get(self, key):
        return (self.source["t"].find_one({"_id": key}) or {}).get("n")

    def last_write(self):
        name = f"{self.source.name}.t"
        mine = {"$or": [{"ns": name}, {"o.applyOps.ns": name}]}
        oplog = self.source.client.local["oplog.rs"]
        return oplog.find_one(mine, {"ts": 1}, sort=[("$natural", -1)])


class Pair:
    """`out` copies the first side to the second, and `back` starts from there."""

    def __init__(self, folder, first, second):
        self.first, self.second = first, second
        self.out = self._between(folder, first, second, "t")
        self.back = self._between(folder, second, first, {"table": "t", "start": "now"})

    @staticmethod
    def _between(folder, one, other, entity):
        return one.pipeline_class(
            folder, one.source, other.target, [entity], recursion_protection=True
        )

    def start(self, rows):
        self.first.fill(rows)
        self.out.catch_up()
        self.back.catch_up()

    def exchange(self):
        """The changes that each pipeline applied."""
        return [one.catch_up().entity()["changes_applied"] for one in (self.out, self.back)]

    def let_first_win(self):
        self.out.config["conflict_winner"] = "source"
        self.back.config["conflict_winner"] = "target"

    def cross(self):
        """Changes the rows of CROSSED on both sides, and one more row on each."""
        for side, n in ((self.first, 1), (self.second, 2)):
            side.set(1, n)
            side.insert(100, n)
            side.set(4 + n, n)
        self.first.delete(2)
        self.second.set(2, 2)
        self.first.set(3, 1)
        self.second.delete(3)

    def settle(self, *order):
        """Runs the pipelines in turn until they rest. Returns the results of the runs."""
        results = [one.catch_up() for one in (*order, *order)]
        assert self.exchange() == [0, 0]
        self.out.assert_equal()
        return results

    def values(self, keys):
        return [self.first.get(key) for key in keys]


CROSSED = (1, 100, 2, 3)


@contextmanager
def pair_of(system, folder, servers):
    side = TableSide if system == "postgres" else CollectionSide
    first, second = side(servers.source(system)), side(servers.source(system))
    with first.target, second.target:
        pair = Pair(folder, first, second)
        yield pair
        for pipeline in (pair.out, pair.back):
            pipeline.command("drop", expect=None)


@pytest.fixture(params=["postgres", "mongodb"])
def pair(request, tmp_path, servers):
    with pair_of(request.param, tmp_path, servers) as made:
        yield made


@pytest.fixture
def tables(tmp_path, servers):
    with pair_of("postgres", tmp_path, servers) as made:
        yield made


@pytest.fixture
def collections(tmp_path, servers):
    with pair_of("mongodb", tmp_path, servers) as made:
        yield made


def test_writes_stop_when_the_load_stops_and_the_sides_are_equal(pair, seed):
    pair.start(600)
    with pair.back.running():
        with (
            pair.first.load(range(250), seed) as one,
            pair.second.load(range(300, 550), seed) as two,
        ):
            with pair.out.running() as killed:
                one.wait_for_commits(60)
                killed.kill()
            with pair.out.running():
                two.wait_for_commits(60)
        with pair.out.running():
            pair.out.wait_until_equal()

    pair.exchange()
    before = pair.first.last_write(), pair.second.last_write()
    assert pair.exchange() == [0, 0]
    assert (pair.first.last_write(), pair.second.last_write()) == before
    pair.out.command("verify")
    pair.back.command("verify")


def test_neither_a_copy_nor_a_change_nor_a_delete_comes_back(pair):
    pair.start(100)
    pair.first.delete(50)
    pair.out.command("resync")
    pair.first.set(1, 11)
    pair.first.delete(2)
    pair.second.set(3, 33)
    pair.out.catch_up()
    assert pair.back.catch_up().entity()["changes_applied"] == 1
    assert pair.exchange() == [0, 0]


@pytest.mark.parametrize("winner_runs_first", [True, False])
def test_the_winner_s_changes_are_kept_and_each_conflict_is_told(pair, winner_runs_first):
    pair.let_first_win()
    pair.start(10)
    pair.cross()
    results = pair.settle(*(pair.out, pair.back)[:: 1 if winner_runs_first else -1])

    expected = [1, 1, None, 1]
    if isinstance(pair.first, CollectionSide) and not winner_runs_first:
        expected[-1] = None  # The log has too little of an updated document to bring it back.
    assert pair.values(CROSSED) == expected
    assert pair.values((5, 6)) == [1, 2]
    assert sum(result.entity()["conflicts"] for result in results) == len(CROSSED)
    log = "".join(result.stderr for result in results)
    told = re.findall(r"Both sides changed a row of \S+ \(\w+=\D*(\d+)", log)
    assert sorted(map(int, told)) == sorted(CROSSED)

    pair.second.set(1, 7)
    results = pair.settle(pair.back, pair.out)
    assert pair.first.get(1) == 7
    assert not any(result.entity()["conflicts"] for result in results)


def test_where_no_time_is_told_one_side_wins_whichever_pipeline_runs_first(collections):
    pair = collections
    pair.start(10)
    for key, order in ((1, (pair.out, pair.back)), (2, (pair.back, pair.out))):
        pair.second.set(key, 2)
        pair.first.set(key, 1)
        pair.settle(*order)
    assert pair.values((1, 2)) in ([1, 1], [2, 2])


def cross_in_both_orders(pair):
    """Within one batch of each pipeline, either side has the later change of every kind."""
    for key, (earlier, later) in ((1, (pair.first, pair.second)), (5, (pair.second, pair.first))):
        earlier.set(key, -1)
        later.set(key, 7)
        earlier.delete(key + 1)
        later.set(key + 1, 7)
        earlier.set(key + 2, -1)
        later.delete(key + 2)
        earlier.insert(key + 100, -1)
        later.insert(key + 100, 7)
    return {1: 7, 2: 7, 3: None, 101: 7, 5: 7, 6: 7, 7: None, 105: 7}


@pytest.mark.parametrize("step", [1, -1])
def test_the_later_commit_wins_whichever_pipeline_runs_first(tables, step):
    tables.start(10)
    expected = cross_in_both_orders(tables)
    results = tables.settle(*(tables.out, tables.back)[::step])
    assert tables.values(expected) == list(expected.values())
    assert sum(result.entity()["conflicts"] for result in results) == len(expected)


@pytest.mark.parametrize("later", ["first", "second"])
def test_the_later_commit_wins_when_both_are_written_at_once(tables, tmp_path, later):
    tables.start(10)
    sides = [tables.first, tables.second][:: 1 if later == "second" else -1]
    with (
        held_at("before_write", tables.out, tmp_path) as out,
        held_at("before_write", tables.back, tmp_path) as back,
    ):
        for side, n in zip(sides, (-1, 7), strict=True):
            side.set(1, n)
        for step in ("await_point", "release"):
            getattr(out, step)()
            getattr(back, step)()
        wait_until(lambda: "Both sides" in out.log + back.log, "the conflict is told")
        out.stop()
        back.stop()
    tables.settle(tables.out, tables.back)
    assert tables.first.get(1) == 7


@pytest.mark.parametrize("winner", ["source", "target"])
def test_files_that_disagree_about_the_winner_leave_no_difference(pair, winner):
    pair.out.config["conflict_winner"] = pair.back.config["conflict_winner"] = winner
    pair.start(10)
    pair.cross()
    pair.settle(pair.out, pair.back)
    assert pair.values((5, 6)) == [1, 2]


@contextmanager
def with_failpoints(pipeline, folder, *armed):
    """Runs a pipeline with these points armed, each given with its action."""
    points = failpoints.Failpoints(folder / f"failpoints-{pipeline.name}")
    for point, action in armed:
        points.arm(point, action)
    env = {"ROWTIDE_FAILPOINTS": str(points.folder)}
    with Process(*pipeline.arguments("run"), env=env, program=failpoints.program()) as process:
        yield process, points


@contextmanager
def held_at(point, pipeline, folder, action="hold"):
    """Runs a pipeline whose first change, made in the block, meets the failpoint."""
    with with_failpoints(pipeline, folder) as (process, points):
        process.wait_for_log("is active")
        points.arm(point, action)
        process.await_point = lambda: wait_until(lambda: points.was_reached(point), point)
        process.release = lambda: points.release(point)
        yield process


def overwrite_the_winner(tables):
    """Leaves the first side with a later change to row 1, which it must restore."""
    tables.start(10)
    tables.second.set(1, -1)
    tables.first.set(1, 1)
    tables.back.catch_up()
    assert tables.first.get(1) == -1


def set_or_delete(key, n):
    """SQL that logs a change whether or not the row is there."""
    upsert = (
        f"INSERT INTO t VALUES ({key}, {n or 0}, '') ON CONFLICT (id) DO UPDATE SET n = {n or 0}"
    )
    return f"{upsert}; DELETE FROM t WHERE id = {key}" if n is None else upsert


@pytest.mark.parametrize("latest", [7, -1, None], ids=["update", "same value", "delete"])
def test_a_restored_row_gives_way_to_a_later_change_that_was_yet_to_be_sent(tables, latest):
    overwrite_the_winner(tables)
    tables.second.source.execute(set_or_delete(1, latest))
    results = tables.settle(tables.out, tables.back)
    assert tables.first.get(1) == latest
    assert sum(result.entity()["conflicts"] for result in results) == 2


@pytest.mark.parametrize("latest", [7, None], ids=["update", "delete"])
@pytest.mark.parametrize("then", ["goes on", "is overtaken", "crashes"])
def test_a_restored_row_gives_way_to_a_later_change_that_passed_it(tables, tmp_path, then, latest):
    overwrite_the_winner(tables)
    armed = ("before_write", "hold"), ("after_write", "kill" if then == "crashes" else "hold")
    with with_failpoints(tables.out, tmp_path, *armed) as (out, points):
        wait_until(lambda: points.was_reached("before_write"), "the row is about to be restored")
        tables.second.source.execute(set_or_delete(1, latest))
        tables.back.catch_up()
        points.release("before_write")
        wait_until(lambda: tables.second.get(1) == 1, "the row is restored")
        if then != "goes on":
            tables.back.catch_up()
            assert tables.first.get(1) == 1
        if then == "crashes":
            out.wait(expect=-signal.SIGKILL)
        else:
            wait_until(lambda: points.was_reached("after_write"), "it is held")
            points.release("after_write")
            out.wait_for_log("The target's change is kept")
            out.stop()
    tables.settle(tables.out, tables.back)
    assert tables.first.get(1) == latest


def test_a_delete_that_finds_no_row_still_wins_over_an_earlier_change(tables):
    tables.start(10)
    tables.first.delete(1)
    tables.second.set(1, 2)
    tables.out.catch_up()
    tables.first.source.execute(set_or_delete(1, None))
    tables.out.catch_up()
    tables.settle(tables.back, tables.out)
    assert tables.first.get(1) is None


def test_under_load_each_row_ends_with_its_latest_commit(tables, seed):
    """The changes move on from row to row, so that each row tests how a last conflict ends."""
    chance = random.Random(seed)
    tables.start(10)
    latest = {}
    counts = itertools.count(1)

    def change_rows(connections, times):
        for n in itertools.islice(counts, times):
            key = 100 + n // 8 + chance.randrange(12)
            latest[key] = None if chance.random() < 0.1 else n
            chance.choice(connections).execute(set_or_delete(key, latest[key]))

    with tables.first.source.connect() as first, tables.second.source.connect() as second:
        for _ in range(3):
            with tables.out.running() as out, tables.back.running() as back:
                for process in (out, back):
                    process.wait_for_log("is active")
                for process in chance.sample([out, back], 2):
                    change_rows([first, second], 1000)
                    process.kill()
    tables.exchange()
    tables.settle(tables.out, tables.back)
    found = dict(tables.first.source.rows("SELECT id, n FROM t WHERE id >= 100"))
    assert {key: (found.get(key), n) for key, n in latest.items() if found.get(key) != n} == {}


@pytest.mark.parametrize("late", ["winner", "loser", "both"])
def test_changes_that_cross_while_they_are_being_written(pair, tmp_path, late):
    pair.let_first_win()
    pair.start(10)
    with (
        held_at("before_write", pair.out, tmp_path) as winner,
        held_at("before_write", pair.back, tmp_path) as loser,
    ):
        pair.first.set(1, 1)
        pair.second.set(1, 2)
        winner.await_point()
        loser.await_point()
        if late == "winner":
            loser.release()
            wait_until(lambda: pair.first.get(1) == 2, "the loser's change has arrived")
        elif late == "loser":
            winner.release()
            wait_until(lambda: pair.second.get(1) == 1, "the winner's change has arrived")
        winner.release()
        loser.release()
        wait_until(lambda: "Both sides" in winner.log + loser.log, "the conflict is told")
        winner.stop()
        loser.stop()
    pair.settle(pair.out, pair.back)
    assert pair.first.get(1) == 1


@pytest.mark.parametrize(
    "point",
    [
        pytest.param("before_write", marks=pytest.mark.long),
        "after_write",
        pytest.param("before_checkpoint", marks=pytest.mark.long),
    ],
)
@pytest.mark.parametrize("victim", ["out", "back"])
def test_a_crash_among_crossing_changes(pair, tmp_path, victim, point):
    pair.let_first_win()
    pair.start(10)
    crashing = getattr(pair, victim)
    other = pair.back if crashing is pair.out else pair.out
    sides = [(pair.first, 1), (pair.second, 2)][:: -1 if crashing is pair.out else 1]
    with held_at(point, crashing, tmp_path, "kill") as process:
        for side, n in sides:
            side.set(1, n)
        process.wait(expect=-signal.SIGKILL)
    pair.settle(other, crashing)
    assert pair.first.get(1) == 1


def test_a_change_made_after_a_crash_is_no_conflict(pair, tmp_path):
    pair.let_first_win()
    pair.start(10)
    with held_at("before_checkpoint", pair.out, tmp_path, "kill") as process:
        pair.first.set(1, 1)
        process.wait(expect=-signal.SIGKILL)
    pair.second.set(1, 2)
    results = pair.settle(pair.back, pair.out)
    assert pair.first.get(1) == 2
    assert not any(result.entity()["conflicts"] for result in results)


@pytest.mark.parametrize(
    "pair", ["postgres", pytest.param("mongodb", marks=pytest.mark.long)], indirect=True
)
def test_both_sides_under_load_on_the_same_rows_end_equal(pair, seed):
    chance = random.Random(seed)
    pair.start(40)
    with pair.first.shared_load(seed) as one, pair.second.shared_load(seed + 1):
        for _ in range(3):
            with pair.out.running() as out, pair.back.running() as back:
                one.wait_for_commits(chance.randrange(50, 150))
                for process in chance.sample([out, back], 2):
                    process.kill()
    with pair.out.running(), pair.back.running():
        with pair.first.shared_load(seed + 2) as one, pair.second.shared_load(seed + 3):
            one.wait_for_commits(200)
        pair.out.wait_until_equal()
    pair.settle(pair.out, pair.back)


@pytest.mark.parametrize("winner_runs_first", [True, False])
@pytest.mark.parametrize("truncating", ["first", "second"])
def test_a_truncate_that_crosses_an_update(tables, truncating, winner_runs_first):
    tables.let_first_win()
    tables.start(10)
    for side in (tables.first, tables.second):
        side.set(1, 5)
    getattr(tables, truncating).source.execute("TRUNCATE t")
    tables.settle(*(tables.out, tables.back)[:: 1 if winner_runs_first else -1])
    assert tables.values((1, 2)) == [None if truncating == "first" else 5, None]


def test_an_update_that_wins_is_made_again_on_the_overwritten_document(collections):
    collections.let_first_win()
    collections.first.source["t"].insert_one(
        {"_id": "a", "gone": 1, "in": {"n": 0, "list": [1, 2]}, "note": "x" * 500}
    )
    collections.start(1)
    first, second = collections.first.source["t"], collections.second.source["t"]
    first.update_one({"_id": "a"}, {"$set": {"in.n": 1, "new.deep": 1}, "$unset": {"gone": ""}})
    first.update_one({"_id": "a"}, {"$push": {"in.list": 3}})
    expected = first.find_one("a")
    second.update_one({"_id": "a"}, {"$set": {"in.n": 2, "gone": 2}})
    collections.settle(collections.back, collections.out)
    assert first.find_one("a") == expected


def test_a_pipeline_without_it_sees_both_sides_changes(pair, tmp_path):
    pair.start(10)
    third = type(pair.first)(pair.first.source.server)
    with third.target:
        onward = pair.second.pipeline_class(tmp_path, pair.second.source, third.target, ["t"])
        onward.catch_up()
        pair.first.set(1, 11)
        pair.exchange()
        onward.sync()
        assert third.get(1) == 11


def test_a_large_value_that_a_later_update_leaves_alone_is_the_one_that_arrived(tables):
    tables.start(10)
    for side, word in ((tables.first, "east"), (tables.second, "west")):
        side.source.execute(f"UPDATE t SET note = repeat('{word}', 2000) WHERE id = 1")
    tables.back.catch_up()
    tables.first.set(1, 11)
    tables.settle(tables.out, tables.back)
    assert tables.second.get(1) == 11


def test_a_write_gives_way_to_an_application_that_it_would_deadlock_with(tables):
    tables.start(10)
    second = tables.second.source
    waiting = """SELECT count(*) FROM pg_stat_activity
                 WHERE wait_event = 'transactionid' AND datname = current_database()"""
    with tables.out.running() as process, second.connect() as application:
        application.execute("BEGIN; SELECT FROM t WHERE id = 2 FOR UPDATE")
        tables.first.source.execute("UPDATE t SET n = 1 WHERE id <= 2")
        wait_until(lambda: second.value(waiting), "Rowtide holds row 1 and waits for row 2")
        application.execute("SELECT FROM t WHERE id = 1 FOR UPDATE; COMMIT")
        tables.out.wait_until_equal()
        assert "deadlock" not in process.log


def test_a_gap_does_not_sweep_a_row_that_is_on_its_way_back(tables):
    tables.start(3)
    tables.second.insert(100, 2)
    tables.first.source.drop_slots()
    assert tables.out.catch_up(expect=1).codes == ["entity.needs_approval"]
    tables.settle(tables.back, tables.out)
    assert tables.first.get(100) == 2


def test_a_truncate_does_not_come_back(tables):
    tables.start(10)
    tables.second.source.execute("TRUNCATE t", "INSERT INTO t VALUES (1, 1, '')")
    tables.back.sync()
    tables.out.sync()
    assert tables.second.get(1) == 1


def test_a_column_can_be_added_on_either_side(tables):
    tables.start(10)
    tables.first.source.execute("ALTER TABLE t ADD east int", "UPDATE t SET east = 1 WHERE id = 1")
    tables.exchange()
    tables.second.source.execute("ALTER TABLE t ADD west int", "UPDATE t SET west = 2 WHERE id = 2")
    assert tables.back.sync().entity()["resync_reason"] is None
    assert tables.out.sync().entity()["resync_reason"] is None
    assert tables.exchange() == [0, 0]


def test_origins_are_granted_as_check_says_and_dropped_with_the_pipeline(tables):
    tables.start(10)
    second, out = tables.second.source, tables.out
    origins = f"SELECT count(*) FROM pg_replication_origin WHERE roname ~ '{out.name}'"
    role, out.config["targets"]["main"] = second.create_role()
    second.execute(f"GRANT ALL ON t TO {role}")
    result = out.command("check", expect=1)
    assert result.codes == ["postgres.origins_denied"]
    second.execute(*result.suggested_sql)
    tables.first.set(1, 5)
    out.sync()

    assert 1 <= second.value(origins) <= 4
    out.command("drop")
    assert second.value(origins) == 0
    assert tables.back.catch_up().entity()["changes_applied"] == 0


def test_marked_writes_get_past_a_unique_index_and_an_abandoned_transaction(collections):
    collections.start(5)
    first, second = collections.first.source, collections.second.source
    second["t"].create_index("note", unique=True)
    first["t"].update_one({"_id": 1}, {"$set": {"note": f"{2:040}"}})
    first["t"].update_one({"_id": 2}, {"$set": {"note": f"{1:040}"}})
    collections.out.sync()

    open_ones = [{"$currentOp": {}}, {"$match": {"transaction.parameters": {"$exists": True}}}]
    admin = second.client.admin
    blocking = {"failCommands": ["commitTransaction"], "closeConnection": True}
    admin.command("configureFailPoint", "failCommand", mode={"times": 1}, data=blocking)
    collections.first.set(3, 33)
    collections.out.sync()
    assert list(admin.aggregate(open_ones)) == []
    assert collections.exchange() == [0, 0]


def test_systems_that_cannot_mark_are_refused(tables, mongodb):
    tables.first.fill(1)
    tables.out.config["targets"]["main"] = mongodb.url
    assert tables.out.command("check", expect=1).codes == ["mongodb.standalone"]
    tables.out.config["targets"]["main"] = mongodb.url.replace("mongodb", "mysql", 1)
    assert tables.out.command("check", expect=2).codes == ["config.no_recursion_protection"]


def test_a_winner_without_the_protection_is_refused(tables):
    tables.out.config |= {"recursion_protection": False, "conflict_winner": "source"}
    assert tables.out.command("check", expect=2).codes == ["config.needs_recursion_protection"]


def test_a_hub_counts_conflicts(tables, hub):
    tables.first.fill(10)
    out = HubPipeline(hub, tables.out).run()
    back = HubPipeline(hub, tables.back).run()
    out.post("pause")
    out.wait_for("t", state="hold")
    tables.first.set(1, 1)
    tables.second.set(1, 2)
    wait_until(lambda: tables.first.get(1) == 2, "the later change has arrived")
    out.post("start")

    out.wait_for("t", conflicts="1")
    metrics = hub.admin.request("GET", "/metrics").text
    counts = dict(re.findall(r'entity_conflicts_total\{pipeline="(\w+)".* (\d+)', metrics))
    assert counts == {tables.out.name: "1", tables.back.name: "0"}
    for pipeline in (out, back):
        pipeline.api.delete(pipeline.path)


def test_a_hub_warns_of_a_loop_without_it(pair, hub):
    pair.first.fill(1)
    pair.second.fill(1)
    out, back = HubPipeline(hub, pair.out), HubPipeline(hub, pair.back)

    def warnings(pipeline):
        checks = pipeline.post("check")["checks"]
        codes = [check["problem"]["code"] for check in checks if check["outcome"] == "warning"]
        return [code for code in codes if code != "entity.target_has_rows"]

    pair.out.config["recursion_protection"] = False
    out.save()
    assert warnings(out) == []
    back.save()
    assert warnings(out) == warnings(back) == ["pipeline.loop"]
    pair.out.config["recursion_protection"] = True
    out.save()
    assert warnings(out) == warnings(back) == []
