"""What a suite is given: its data, and the report that it fills."""

import os
import random
import re
import subprocess
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from report import Figure, Line, Report, Result, line_for
from server import SIDES, Side, shell, sql

ROWS = int(os.environ.get("ROWS") or 10_000_000)
PROBES = 40_000
HERE = Path(__file__).parent
# The server reads what the benchmark writes in the first, and writes in the second.
SANDBOX = Path(os.environ["sandbox"])  # noqa: SIM112
WORK = Path(os.environ["work"])  # noqa: SIM112


@dataclass(frozen=True)
class Workload(ABC):
    name: str
    target: float | None = field(default=None, kw_only=True)

    @abstractmethod
    def measure(self, sides: list[Side]) -> list[Result]:
        """A result for each side."""

    def took(self, seconds: float) -> Figure:
        return Figure(self.name, seconds, "s", self.target)


@dataclass
class Suite:
    report: Report
    path: Path
    chosen: re.Pattern[str]
    failed: bool = False

    def add(self, *lines: Line) -> None:
        self.report.lines += lines
        self.report.save(self.path)

    def fail(self, name: str, how: str = "failed") -> None:
        self.failed = True
        self.add(Line(name, verdict=f"**{how}**"))

    def record(self, name: str, theirs: Result, ours: Result) -> None:
        if theirs.answer == ours.answer:
            self.add(*map(line_for, theirs.figures, ours.figures))
        else:
            print(f"{name}: {theirs.answer} against {ours.answer}", file=sys.stderr)
            self.fail(name, "answers differ")

    def wants(self, name: str) -> bool:
        return bool(self.chosen.search(name))

    def compare(self, *workloads: Workload) -> None:
        """Measure the chosen ones on both sides. If one fails, its client has printed why."""
        for workload in workloads:
            if self.wants(workload.name):
                print(f"  {workload.name}", file=sys.stderr)
                try:
                    self.record(workload.name, *workload.measure(SIDES))
                except subprocess.CalledProcessError:
                    self.fail(workload.name)


def use_database(name: str, template: str | None = None) -> None:
    """Point every client at a database, which is made anew if there is a template."""
    if template:
        os.environ["PGDATABASE"] = "postgres"
        sql(
            "SET client_min_messages = warning",
            f"DROP DATABASE IF EXISTS {name} WITH (FORCE)",
            f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY file_copy",
        )
    os.environ["PGDATABASE"] = name


@cache
def calls_file() -> Path:
    """ROWS call records, as COPY text."""
    shell(f"generate_calls {ROWS}")
    return SANDBOX / "calls.tsv"


def create_probes(like: str, data: Path, rows: int) -> None:
    """Make "probes", a random sample of a file's rows that is numbered from 0 in the column n."""
    sample = random.Random(0).sample(range(rows), min(PROBES, rows))
    wanted = set(sample)
    with data.open() as lines:
        found = {number: line for number, line in enumerate(lines) if number in wanted}
    numbered = "".join(f"{n}\t{found[sample[n % len(sample)]]}" for n in range(PROBES))
    sql(
        "SET client_min_messages = warning",
        "DROP TABLE IF EXISTS probes",
        f"CREATE TABLE probes AS SELECT 0 AS n, * FROM {like} WITH NO DATA",
        f"COPY probes FROM STDIN;\n{numbered}\\.\nALTER TABLE probes ADD PRIMARY KEY (n)",
        "VACUUM ANALYZE probes",
    )
