"""A table of 1,000 rows

Every query runs prepared, in a loop.
"""

from dataclasses import replace

from measure import Lookup, Size
from records import AGGREGATES, LOOKUPS, create_calls
from server import SIDES, shell
from suite import HERE, SANDBOX, Suite, create_probes

SIZE = 1000


def run(suite: Suite) -> None:
    data = SANDBOX / "tiny.tsv"
    shell(f"python3 '{HERE}/calls.py' {SIZE} >'{data}'")
    for side in SIDES:
        create_calls(side)
        side.sql(f"COPY calls FROM '{data}'")
        side.tidy("calls")
    create_probes("heap.calls", data, SIZE)
    suite.compare(
        Size("size", "calls"),
        *(Lookup(q.name, q.query.removeprefix("SELECT"), keys=100, target=1) for q in AGGREGATES),
        *(replace(lookup, keys=500, target=1) for lookup in LOOKUPS),
    )
