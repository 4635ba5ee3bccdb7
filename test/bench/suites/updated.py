"""After updates

The headline queries once 1% of the rows, all over the table, were updated and nothing has
been flushed or compacted on that account. The heap table is vacuumed.
"""

from dataclasses import replace

from measure import Statement
from records import HEADLINES, use_calls
from server import HEAP, OURS, SIDES
from suite import Suite

# It changes every column that the queries aggregate.
UPDATE = """UPDATE calls SET seconds = seconds + 1, cents = cents + 1
            WHERE timestamp_hash(started AT TIME ZONE 'UTC') % 100 = 0"""


def run(suite: Suite) -> None:
    use_calls(copy=True)
    OURS.sql("ALTER FOREIGN TABLE calls OPTIONS (ADD auto_maintenance 'false')")
    # No totals yet: reading the table would take the first run from the first query.
    update = Statement("update 1% of the rows", UPDATE, totals="SELECT")
    suite.record(update.name, *update.measure(SIDES))
    HEAP.tidy("calls")
    for read in HEADLINES:
        suite.compare(replace(read, target=max((read.target or 0) / 4, 1), with_first_run=True))
