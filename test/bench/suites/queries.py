"""Queries"""

from measure import Lookup, Query
from records import HEADLINES, use_calls
from suite import Suite, Workload

OTHERS: list[Workload] = [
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
    Query(
        "every row, filtered late",
        "SELECT callee FROM calls WHERE cents % 1000 = 999",
        target=1,
    ),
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
]


def run(suite: Suite) -> None:
    use_calls()
    suite.compare(*HEADLINES, *OTHERS)
