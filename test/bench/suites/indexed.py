"""A secondary index

It is a covering one on our table, and a plain one on the heap.
"""

from measure import Lookup
from records import copy_calls, create_calls
from server import SIDES, restart
from suite import ROWS, Suite, calls_file, create_probes

LOOKUP = Lookup(
    "calls by callee, through an index",
    "phone, started, seconds FROM calls WHERE callee = probe.callee",
    target=2,
)


def run(suite: Suite) -> None:
    load = copy_calls("COPY with an index", target=3)
    results = []
    for side in SIDES:
        create_calls(side)
        included = "" if side.is_heap else "INCLUDE (seconds)"
        side.sql(f"CREATE INDEX ON calls (callee, started DESC) {included}")
        results += load.measure([side])
        side.sql("VACUUM ANALYZE calls")
    suite.record(load.name, *results)

    create_probes("heap.calls", calls_file(), ROWS)
    # Room for both tables and their indexes.
    restart({"shared_buffers": "3GB"})
    for side in SIDES:
        side.prewarm("calls")
    suite.compare(LOOKUP)
