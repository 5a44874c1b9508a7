"""A Cassandra node that restarts, and a cluster that loses one."""

from functools import partial

import pytest
from cassandra import ConsistencyLevel, DriverException, Unavailable
from cassandra.policies import FallthroughRetryPolicy
from cassandra.query import SimpleStatement

from devtools.servers import start
from devtools.servers.cassandra import start_cluster
from harness.load import Load, create_busy_table
from harness.targets import CassandraTarget
from harness.waiting import eventually, wait_until

# By default a node answers before its log is safe, and relies on other replicas.
DURABLE = {
    "quick": False,
    "settings": {"commitlog_sync": "batch", "commitlog_sync_period": "0ms"},
}


@pytest.mark.parametrize(
    ("end", "options"),
    [("stop", {}), pytest.param("crash", DURABLE, marks=pytest.mark.long)],
    ids=["stopped", "killed"],
)
@pytest.mark.long
def test_a_restart_in_the_middle_of_a_copy_loses_nothing(new_pipeline, source, end, options):
    create_busy_table(source, "t", 30_000)
    with start("cassandra", **options) as server, CassandraTarget(server) as target:
        target.execute("CREATE TABLE {ks}.t (id int PRIMARY KEY, n int, note text)")
        pipeline = new_pipeline(target, "t")
        first_row = f"SELECT id FROM {target.path('t')} LIMIT 1"
        with pipeline.spawn() as process:
            wait_until(lambda: target.query(first_row), "the copy is under way")
            getattr(server, end)()
            assert "is active" not in process.log
            source.execute("UPDATE t SET n = 1 WHERE id % 100 = 0")
            source.execute("UPDATE t SET note = NULL WHERE id < 50", "DELETE FROM t WHERE id = 99")
            server.start()
            process.wait_for_log("is active")
            process.stop()
        assert not pipeline.sync().entity()["resync_reason"]


def writes_at(node, view, target):
    where = f"keyspace_name = '{target.name}' AND table_name = 't'"
    return node.session.execute(f"SELECT count FROM system_views.{view} WHERE {where}").one()[0]


@pytest.mark.long
def test_each_write_goes_straight_to_its_replica(new_pipeline, source):
    source.execute(
        """CREATE TABLE t (a text, b int, PRIMARY KEY (a, b));
           INSERT INTO t SELECT repeat('é', i % 20), i FROM generate_series(1, 600) i"""
    )
    with start_cluster(3) as nodes, CassandraTarget(nodes[0], replicas=1) as target:
        entity = {"table": "t", "partition_key": ["a", "b"], "batch": {"rows": 1}}
        pipeline = new_pipeline(target, entity)
        pipeline.sync()
        stored = [writes_at(node, "local_write_latency", target) for node in nodes]
        assert sum(stored) == 600
        assert min(stored) > 0
        assert [writes_at(node, "coordinator_write_latency", target) for node in nodes] == stored


def knows_of_a_dead_peer(node, target):
    """Until it does, the test's own reads may wait for that peer."""
    read = f"SELECT id FROM {target.path('t')} WHERE id = 1"
    try:
        of_all = SimpleStatement(read, FallthroughRetryPolicy(), ConsistencyLevel.ALL)
        node.session.execute(of_all, timeout=1)
    except DriverException as error:
        return isinstance(error, Unavailable)
    return False


@pytest.mark.long
def test_three_nodes_keep_taking_writes_with_one_killed(new_pipeline, source):
    create_busy_table(source, "t", 2000)
    with start_cluster(3) as nodes, CassandraTarget(nodes[0], replicas=3) as target:
        pipeline = new_pipeline(target, "t")
        contact, survivor, third = nodes
        target.server = survivor
        with pipeline.running() as process:
            assert not any(knows_of_a_dead_peer(node, target) for node in (survivor, third))
            with Load(source, ["t"], range(2500)) as load:
                load.wait_for_commits(200)
                contact.crash()  # The only one that the URL names.
                load.wait_for_commits(200)
            for node in (survivor, third):
                wait_until(partial(knows_of_a_dead_peer, node, target), "the death is noticed")
            pipeline.wait_until_equal()
            source.execute("ALTER TABLE t ADD c int", "UPDATE t SET c = id")
            pipeline.wait_until_equal()
            assert not process.stop().entity()["resync_reason"]

        pipeline.set_target(url=target.url.replace("@", f"@{survivor.host}:{survivor.port},"))
        pipeline.command("verify")
        pipeline.set_target(consistency="ALL")

        def too_few():
            assert pipeline.command("check", expect=None).codes == ["cassandra.too_few_replicas"]

        eventually(too_few)

        pipeline.set_target(consistency="LOCAL_QUORUM")
        source.execute("TRUNCATE t", "INSERT INTO t VALUES (1, 1, 'after')")
        with pipeline.spawn() as process:
            process.wait_for_log("TRUNCATE needs every node")
            contact.start()
            process.wait_for_log("is active")
            process.stop()
        pipeline.sync()
