"""The workloads of a secondary index: a covering one on our table, a plain one on the heap."""

from dataclasses import dataclass

from measure import Lookup, Result, Statement, Table, Workload, sql

LOAD = Statement("COPY with an index", "COPY calls FROM :'data'", target=3)
LOOKUP = Lookup(
    "calls by callee, through an index",
    "phone, started, seconds FROM calls WHERE callee = probe.callee",
    target=2,
)


@dataclass(frozen=True)
class Indexed(Workload):
    """It loads the table anew, so it comes last."""

    def measure(self, table: Table) -> Result:
        included = "" if table.relation == "calls" else "INCLUDE (seconds)"
        sql("TRUNCATE calls", f"CREATE INDEX ON calls (callee, started DESC) {included}")
        load = LOAD.measure(table)
        sql("VACUUM ANALYZE calls")
        lookup = LOOKUP.measure(table)
        return Result(load.figures + lookup.figures, f"{load.answer}; {lookup.answer}")
