"""Whole tables"""

from measure import Statement
from records import TOTALS, use_calls
from server import SIDES
from suite import Suite

WORKLOADS = [
    Statement("update every row", "UPDATE calls SET cents = cents + 1", TOTALS),
    Statement("delete every row", "DELETE FROM calls", TOTALS),
]


def run(suite: Suite) -> None:
    use_calls(copy=True)
    workloads = [workload for workload in WORKLOADS if suite.wants(workload.name)]
    # The heap table outgrows the buffer pool, so each side finishes before the other starts.
    results = []
    for side in SIDES:
        side.prewarm("calls")
        results.append([workload.measure_on(side) for workload in workloads])
        side.drop("calls")
    for workload, theirs, ours in zip(workloads, *results, strict=True):
        suite.record(workload.name, theirs, ours)
