"""What "make bench" measures: the two tables, and the workloads in the order they run.

A target is the least ratio of the heap's figure to ours. The table "probes" holds a
random sample of the calls, numbered from 0 in the column n.
"""

from cells import CELL_WORKLOADS
from indexed import Indexed
from measure import DumpAndRestore, Lookup, Query, Rekeyed, Size, Statement, Transactions, Workload

COLUMNS = """
    phone text COLLATE "C", started timestamptz, callee text,
    seconds int, tower int, kind text, cents bigint
"""

CREATE_HEAP = f"CREATE TABLE calls ({COLUMNS}, PRIMARY KEY (phone, started))"
CREATE_HBASE = f"""
    CREATE FOREIGN TABLE calls ({COLUMNS}) SERVER hbase OPTIONS (rowkey 'phone, started desc')
"""

LOAD = Statement("COPY", "COPY calls FROM :'data'", target=3, wal_target=2)

TRANSACTIONS = [
    Transactions(
        "insert one row",
        """INSERT INTO calls
           VALUES ((SELECT phone FROM probes WHERE n = :n),
                   timestamptz '2027-01-01' + :serial * interval '1 ms',
                   '13900000000', 60, 17, 'voice', 20)""",
        count=50_000,
        target=1,
        wal_target=2,
    ),
    Transactions(
        "update one row by key",
        """UPDATE calls SET cents = cents + 1
           WHERE (phone, started) = (SELECT phone, started FROM probes WHERE n = :n)""",
        count=50_000,
        target=1,
        wal_target=2,
    ),
    Transactions(
        "insert 100 random keys",
        """INSERT INTO calls
           SELECT phone, timestamptz '2028-01-01' + (:serial * 100 + n % 100) * interval '1 ms',
                  callee, seconds, tower, kind, cents
           FROM probes WHERE n >= :n AND n < :n + 100""",
        count=5_000,
        target=2,
        wal_target=2,
    ),
]

# Reads come first, so that they see the table as loaded.
WORKLOADS: list[Workload] = [
    Size("size", target=6),
    Query("max", "SELECT max(seconds) FROM calls", target=200),
    Query("max by prefix", "SELECT max(seconds) FROM calls WHERE phone LIKE '139%'", target=200),
    Query(
        "max with two filters",
        "SELECT max(cents) FROM calls WHERE kind = 'video' AND tower < 1000",
        target=40,
    ),
    Query("count", "SELECT count(*) FROM calls", target=100),
    Query("sum, avg", "SELECT sum(cents), avg(seconds) FROM calls", target=70),
    Query(
        "sum, avg of numeric",
        "SELECT sum(cents::numeric), avg(seconds::numeric) FROM calls",
        target=1,
    ),
    Query(
        "sum, avg of floats",
        "SELECT sum(cents::float8), avg(seconds::float8) FROM calls",
        target=1,
    ),
    Query("stddev", "SELECT stddev(seconds) FROM calls", target=1),
    Query("group by kind", "SELECT kind, count(*), sum(cents) FROM calls GROUP BY kind", target=24),
    Query("group by phone", "SELECT phone, max(seconds) FROM calls GROUP BY phone", target=22),
    Query(
        "group by phone, first 100",
        "SELECT phone, sum(cents) FROM calls GROUP BY phone ORDER BY phone LIMIT 100",
        target=1,
    ),
    Query(
        "group by tower, kind",
        "SELECT tower, kind, avg(seconds) FROM calls GROUP BY 1, 2",
        target=1,
    ),
    Query(
        "group by day",
        "SELECT date_trunc('day', started), count(*), sum(cents) FROM calls GROUP BY 1",
        target=1,
    ),
    Query(
        "group by 15 minutes",
        "SELECT date_bin('15 min', started, '2026-01-01'), max(seconds) FROM calls GROUP BY 1",
        target=1,
    ),
    Query("every row, two columns", "SELECT seconds, cents FROM calls", target=1.4),
    Query(
        "every row, filtered late",
        "SELECT callee FROM calls WHERE cents % 1000 = 999",
        target=1,
    ),
    Lookup(
        "one row by key",
        "* FROM calls WHERE phone = probe.phone AND started = probe.started",
        target=1.2,
    ),
    Lookup("one phone's calls", "* FROM calls WHERE phone = probe.phone", target=4),
    Lookup(
        "one phone's latest 10",
        "* FROM calls WHERE phone = probe.phone ORDER BY started DESC LIMIT 10",
        target=2,
    ),
    Lookup("one phone's max", "max(seconds) FROM calls WHERE phone = probe.phone", target=9),
    Lookup(
        "one phone's calls by kind",
        "kind, sum(cents) FROM calls WHERE phone = probe.phone GROUP BY kind",
        target=1,
    ),
    Lookup(
        "IN list of 3 phones",
        "* FROM calls WHERE phone IN (probe.phone, probe.callee, '13900000000')",
        target=1,
    ),
    Lookup(
        "keyset page of 50",
        """* FROM calls WHERE phone = probe.phone AND started < probe.started
           ORDER BY started DESC LIMIT 50""",
        target=1,
    ),
    Query("distinct phones", "SELECT DISTINCT phone FROM calls", target=1),
    Query(
        "latest row per phone",
        "SELECT DISTINCT ON (phone) * FROM calls ORDER BY phone, started DESC",
        target=1,
    ),
    Query("top 10 by value", "SELECT seconds FROM calls ORDER BY seconds DESC LIMIT 10", target=1),
    Query(
        "join by key",
        "SELECT p.n, c.cents FROM probes p JOIN calls c USING (phone, started) WHERE p.n < 2000",
        target=1,
    ),
    Rekeyed(
        "skip scan",
        COLUMNS,
        rowkey="kind, started",
        primary_key="kind, started",
        workloads=[
            Query(
                "skip scan for an hour",
                """SELECT * FROM rekeyed
                   WHERE started >= '2026-02-01 12:00' AND started < '2026-02-01 13:00'""",
                target=1,
            )
        ],
    ),
    Rekeyed(
        "salted",
        COLUMNS,
        rowkey="salt(8), phone, started desc",
        primary_key="phone, started",
        workloads=[
            Query("salted prefix", "SELECT * FROM rekeyed WHERE phone LIKE '1391%'", target=1),
            Query(
                "salted prefix in order",
                "SELECT * FROM rekeyed WHERE phone LIKE '1391%' ORDER BY phone, started DESC",
                target=1,
            ),
            Lookup("salted phone's calls", "* FROM rekeyed WHERE phone = probe.phone", target=1),
        ],
    ),
    *CELL_WORKLOADS,
    *TRANSACTIONS,
    *(workload.again_after_checkpoint() for workload in TRANSACTIONS),
    # Dropping the restored database forces a checkpoint, so not before the small writes.
    DumpAndRestore("dump and restore"),
    Statement("update every row", "UPDATE calls SET cents = cents + 1"),
    Statement("delete every row", "DELETE FROM calls"),
    Indexed("with an index"),
]
