"""Dump and restore"""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from measure import OneByOne
from records import TOTALS, use_calls
from report import Figure, Result
from server import PSQL, Side
from suite import Suite


@dataclass(frozen=True)
class DumpAndRestore(OneByOne):
    """An uncompressed archive of the table, restored with its index into the empty database."""

    def measure_on(self, side: Side) -> Result:
        tables = [f"--table={side.schema}.calls", f"--table={side.storage('calls')}"]
        copy = "--dbname=scratch"
        with tempfile.NamedTemporaryFile() as archive:
            options = ["--format=custom", "--compress=0", "--no-sync", f"--file={archive.name}"]
            start = time.perf_counter()
            side.run(["pg_dump", *options, *tables])
            middle = time.perf_counter()
            side.run(["pg_restore", "--exit-on-error", copy, archive.name])
            end = time.perf_counter()
            size = Path(archive.name).stat().st_size

        figures = [
            self.took(end - start),
            Figure(f"{self.name}: pg_dump", middle - start, "s"),
            Figure(f"{self.name}: pg_restore", end - middle, "s"),
            Figure(f"{self.name}: archive", size, "B"),
        ]
        return Result(figures, side.run([*PSQL, copy], TOTALS).decode())

    def measure(self, sides: list[Side]) -> list[Result]:
        """Ours goes first, since autovacuum has a lot to do in a restored heap table."""
        return super().measure(sides[::-1])[::-1]


def run(suite: Suite) -> None:
    use_calls()
    suite.compare(DumpAndRestore("dump and restore", target=1))
