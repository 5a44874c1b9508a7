"""Moving a PostgreSQL connector from real Debezium to Rowtide, by its stored offsets."""

from harness.waiting import wait_until


def insert(source, *ids):
    source.execute(*(f"INSERT INTO t (id) VALUES ({id})" for id in ids))


def test_rowtide_goes_on_where_debezium_stopped(
    new_connector, source, small_table, topics, debezium
):
    connector = new_connector(source)
    debezium.register(connector.properties)
    topics.wait_for(connector.topic(), 3)
    wait_until(lambda: debezium.offsets(connector.name)["offsets"], "Debezium stores an offset")
    after_snapshot = debezium.offsets(connector.name)
    insert(source, 4)

    with source.connect(autocommit=False) as slow:
        # It starts before Debezium's last offset, and commits after.
        slow.execute("INSERT INTO t (id) VALUES (6)")
        insert(source, 5)
        topics.wait_for(connector.topic(), 5)
        assert "--offsets" in connector.catch_up(expect=1).complaint
        connector.take_over(after_snapshot)
        assert "Another session" in connector.catch_up(expect=1).complaint
        debezium.halt(connector.name)
    source.execute("UPDATE t SET v = 'changed' WHERE id = 1", "DELETE FROM t WHERE id = 2")

    assert "moved on" in connector.catch_up(expect=1).complaint
    connector.take_over({"lsn": 2**60})
    assert "from this server" in connector.catch_up(expect=1).complaint
    connector.command("drop")
    del connector.flags[2:]
    assert connector.name in connector.command("drop")["left"][0]
    assert source.slots() == [connector.name]

    connector.take_over(debezium.offsets(connector.name))
    debezium.remove(connector.name)
    connector.catch_up()
    insert(source, 7)
    connector.catch_up()  # The offsets count only the first time.

    # The transaction of Debezium's last record comes again.
    assert " ".join(connector.events()) == "r1 r2 r3 c4 c5 c5 c6 u1 d2 -2 c7"
    theirs, ours = connector.records()[4:6]
    assert (ours.raw_key, ours.value_schema) == (theirs.raw_key, theirs.value_schema)
    assert source.leftovers() == [connector.name] * 2
