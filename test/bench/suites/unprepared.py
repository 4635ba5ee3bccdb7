"""Unprepared statements and new connections"""

import statistics
from dataclasses import dataclass, replace

from records import LOOKUPS, use_calls
from report import Result
from server import Side, sql
from suite import Suite, Workload

CONNECTIONS = 50


@dataclass(frozen=True)
class FirstQuery(Workload):
    """A connection's first statement, which fills its caches. Connecting is not timed."""

    query: str

    def time(self, side: Side, query: str) -> float:
        with side.session() as timer:
            return timer(query)

    def measure(self, sides: list[Side]) -> list[Result]:
        keys = sql(f"SELECT phone, started FROM probes WHERE n < {CONNECTIONS}").splitlines()
        queries = [self.query.format(*key.split("|")) for key in keys]
        rounds = [[self.time(side, query) for side in sides] for query in queries]
        return [
            Result([self.took(statistics.median(own))], side.sql(*queries))
            for side, own in zip(sides, zip(*rounds, strict=True), strict=True)
        ]


def run(suite: Suite) -> None:
    use_calls()
    for lookup in LOOKUPS:
        name = f"{lookup.name}, unprepared"
        suite.compare(replace(lookup, name=name, prepared=False, keys=250, target=1))
    suite.compare(
        FirstQuery(
            "one row by key, first in its connection",
            "SELECT * FROM calls WHERE phone = '{}' AND started = '{}'",
            target=1,
        ),
        FirstQuery(
            "one phone's max, first in its connection",
            "SELECT max(seconds) FROM calls WHERE phone = '{}'",
            target=1,
        ),
    )
