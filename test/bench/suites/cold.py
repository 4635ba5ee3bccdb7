"""Cold cache

Each run follows a restart, with the table's files dropped from the kernel's cache.
"""

import statistics
from dataclasses import dataclass, replace

from measure import Lookup, OneByOne, Query
from records import AGGREGATES, LOOKUPS, use_calls
from report import Result
from server import Side, evict, restart
from suite import Suite

RUNS = 3
KEYS = 200
CHOSEN = ("max", "sum, avg", "group by kind", "one row by key", "one phone's calls")


def time_cold(side: Side, statement: str) -> float:
    restart()  # Its checkpoint syncs the files; the kernel would keep dirty pages.
    evict(side.files())
    with side.session() as timer:
        return timer(statement)


@dataclass(frozen=True)
class Cold(OneByOne):
    read: Query | Lookup

    def measure_on(self, side: Side) -> Result:
        if isinstance(self.read, Query):
            times = [time_cold(side, self.read.statement) for _ in range(RUNS)]
            answer = side.digest(self.read.query)
        else:
            lookup = replace(self.read, keys=KEYS)
            lookup.define(side)
            times = [time_cold(side, lookup.loop(number)) / KEYS for number in range(RUNS)]
            answer = lookup.answer(side, RUNS)
        return Result([self.took(statistics.median(times))], answer)


def run(suite: Suite) -> None:
    use_calls()
    reads: list[Query | Lookup] = [*AGGREGATES, *LOOKUPS]
    suite.compare(*(Cold(f"{r.name}, cold", r, target=1) for r in reads if r.name in CHOSEN))
