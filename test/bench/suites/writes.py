"""Small writes"""

import statistics
from dataclasses import dataclass, replace

from measure import Write
from records import TOTALS, use_calls
from report import Result
from server import SIDES, Side, restart, settle, sql, wal_position
from suite import PROBES, ROWS, Suite

FULL_ROWS = 10_000_000
ROUNDS = 10


@dataclass(frozen=True)
class Transactions(Write):
    """A prepared statement that pgbench repeats from one client; figures are for one.

    :serial counts the transactions, and :n is a random probe with 99 more after it.
    The count is for ten million rows, and shrinks with the table. After a checkpoint, the
    first change to each page logs its image, as it does on a running server.
    """

    count: int
    after_checkpoint: bool = False

    def turn(self, side: Side, number: int) -> tuple[float, float]:
        """The seconds and the WAL of a transaction."""
        count = max(self.count * min(ROWS, FULL_ROWS) // FULL_ROWS, self.count // 10) // ROUNDS
        serial = count * (number + ROUNDS * self.after_checkpoint)
        script = f"""
            \\set serial :serial + 1
            \\set n abs(hash(:serial, 1) % {PROBES - 99})
            {self.statement};"""
        options = [f"--transactions={count}", f"--define=serial={serial}", "--file=-"]
        start = wal_position()
        seconds = side.pgbench(options, script)
        settle()
        return seconds, (wal_position() - start) / count

    def measure(self, sides: list[Side]) -> list[Result]:
        if self.after_checkpoint:
            sql("CHECKPOINT")
        rounds = [[self.turn(side, number) for side in sides] for number in range(ROUNDS)]
        results = []
        for side, turns in zip(sides, zip(*rounds, strict=True), strict=True):
            seconds, wal = map(statistics.fmean, zip(*turns, strict=True))
            results.append(Result([self.took(seconds), self.logged(wal)], side.sql(self.totals)))
        return results


TRANSACTIONS = [
    Transactions(
        "insert one row",
        """INSERT INTO calls
           VALUES ((SELECT phone FROM probes WHERE n = :n),
                   timestamptz '2027-01-01' + :serial * interval '1 ms',
                   '13900000000', 60, 17, 'voice', 20)""",
        TOTALS,
        count=50_000,
        target=1,
        wal_target=2,
    ),
    Transactions(
        "update one row by key",
        """UPDATE calls SET cents = cents + 1
           WHERE (phone, started) = (SELECT phone, started FROM probes WHERE n = :n)""",
        TOTALS,
        count=50_000,
        target=1,
        wal_target=2,
    ),
    Transactions(
        "insert 100 random keys",
        """INSERT INTO calls
           SELECT phone, timestamptz '2028-01-01' + (:serial * 100 + n % 100) * interval '1 ms',
                  callee, seconds, tower, kind, cents
           FROM probes WHERE n >= :n AND n < :n + 100""",
        TOTALS,
        count=5_000,
        target=2,
        wal_target=2,
    ),
]


def run(suite: Suite) -> None:
    # As long after a checkpoint, when every page has had its image logged.
    use_calls(copy=True, settings={"full_page_writes": "off"})
    suite.compare(*TRANSACTIONS)

    restart()
    for side in SIDES:
        side.prewarm("calls")
    for workload in TRANSACTIONS:
        name = f"{workload.name}, after a checkpoint"
        suite.compare(replace(workload, name=name, after_checkpoint=True))
