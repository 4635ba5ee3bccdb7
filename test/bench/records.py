"""The table of call records that most suites use, and the queries with headline targets."""

from functools import cache

from measure import Lookup, Query, Read, Size, Statement
from report import Result
from server import SIDES, Side, restart
from suite import ROWS, calls_file, create_probes, use_database

COLUMNS = """
    phone text COLLATE "C", started timestamptz, callee text,
    seconds int, tower int, kind text, cents bigint
"""
TOTALS = "SELECT count(*), sum(cents), sum(cents * tower), max(started) FROM calls"

BATCH = 100
# New numbers all over the key space, with the values of 100 sampled calls.
WRITE = f"""
    \\set serial :serial + 1
    \\set n random(0, :probes - {BATCH})
    INSERT INTO calls
    SELECT left(phone, 7) || (1000 + floor(random() * 9000)),
           timestamptz '2028-01-01' + (:serial * {BATCH} + n % {BATCH}) * interval '1 ms',
           callee, seconds, tower, kind, cents
    FROM probes WHERE n >= :n AND n < :n + {BATCH};"""

AGGREGATES = [
    Query("max", "SELECT max(seconds) FROM calls", target=200),
    Query("max by prefix", "SELECT max(seconds) FROM calls WHERE phone LIKE '139%'", target=200),
    Query(
        "max with two filters",
        "SELECT max(cents) FROM calls WHERE kind = 'video' AND tower < 1000",
        target=40,
    ),
    Query("count", "SELECT count(*) FROM calls", target=100),
    Query("sum, avg", "SELECT sum(cents), avg(seconds) FROM calls", target=70),
    Query("group by kind", "SELECT kind, count(*), sum(cents) FROM calls GROUP BY kind", target=24),
    Query("group by phone", "SELECT phone, max(seconds) FROM calls GROUP BY phone", target=22),
]
LOOKUPS = [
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
]
HEADLINES: list[Read] = [
    *AGGREGATES,
    Query("every row, two columns", "SELECT seconds, cents FROM calls", target=1.4),
    *LOOKUPS,
]


def create_calls(side: Side) -> None:
    if side.is_heap:
        side.sql(f"CREATE TABLE calls ({COLUMNS}, PRIMARY KEY (phone, started))")
    else:
        options = "OPTIONS (rowkey 'phone, started desc')"
        side.sql(f"CREATE FOREIGN TABLE calls ({COLUMNS}) SERVER hbase {options}")


def copy_calls(name: str, target: float, wal_target: float | None = None) -> Statement:
    statement = f"COPY calls FROM '{calls_file()}'"
    return Statement(name, statement, TOTALS, target=target, wal_target=wal_target)


@cache
def load_calls() -> list[Result]:
    """Fill the database "calls", once for all suites, and return what that took on each side."""
    use_database("calls", template="empty")
    results = []
    for side in SIDES:
        create_calls(side)
        load = copy_calls("COPY", target=5, wal_target=2).measure_on(side)
        side.tidy("calls")
        size = Size("size", "calls", target=10).measure_on(side)
        results.append(Result(load.figures + size.figures, load.answer))
    create_probes("heap.calls", calls_file(), ROWS)
    return results


def use_calls(*, copy: bool = False, settings: dict[str, str] | None = None) -> None:
    """Go to "calls" and "probes", as loaded and in memory. A suite that writes takes a copy."""
    load_calls()
    if copy:
        use_database("scratch", template="calls")
    else:
        use_database("calls")
    restart(settings)
    for side in SIDES:
        side.prewarm("calls")
