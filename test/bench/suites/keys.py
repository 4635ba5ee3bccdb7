"""Other row keys

The calls under another row key, beside a heap table with that primary key.
"""

from measure import Lookup, Query
from records import COLUMNS
from server import HEAP, OURS, SIDES
from suite import ROWS, Suite, Workload, calls_file, create_probes

SKIP_SCAN = Query(
    "skip scan for an hour",
    "SELECT * FROM calls WHERE started >= '2026-02-01 12:00' AND started < '2026-02-01 13:00'",
    target=1,
)
SALTED: list[Workload] = [
    Query("salted prefix", "SELECT * FROM calls WHERE phone LIKE '1391%'", target=1),
    Query(
        "salted prefix in order",
        "SELECT * FROM calls WHERE phone LIKE '1391%' ORDER BY phone, started DESC",
        target=1,
    ),
    Lookup("salted phone's calls", "* FROM calls WHERE phone = probe.phone", target=1),
]


def compare(suite: Suite, rowkey: str, primary_key: str, workloads: list[Workload]) -> None:
    if not any(suite.wants(workload.name) for workload in workloads):
        return
    HEAP.sql(f"ALTER TABLE calls ADD CONSTRAINT key PRIMARY KEY ({primary_key})")
    OURS.sql(
        f"CREATE FOREIGN TABLE calls ({COLUMNS}) SERVER hbase OPTIONS (rowkey '{rowkey}')",
        f"COPY calls FROM '{calls_file()}'",
    )
    for side in SIDES:
        side.tidy("calls")
        side.prewarm("calls")
    suite.compare(*workloads)
    HEAP.sql("ALTER TABLE calls DROP CONSTRAINT key")
    OURS.drop("calls")


def run(suite: Suite) -> None:
    HEAP.sql(f"CREATE TABLE calls ({COLUMNS})", f"COPY calls FROM '{calls_file()}'")
    create_probes("heap.calls", calls_file(), ROWS)
    compare(suite, "kind, started", "kind, started", [SKIP_SCAN])
    compare(suite, "salt(8), phone, started desc", "phone, started", SALTED)
