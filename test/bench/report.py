"""A suite's results, as they are kept in JSON and as a Markdown table."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

UNITS: dict[str, list[tuple[float, str]]] = {
    "s": [(1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")],
    "B": [(2**20, "MB"), (2**10, "kB"), (1, "B")],
}


@dataclass(frozen=True)
class Figure:
    """Less is better; the unit is "s" or "B". The target is the least ratio of theirs to ours."""

    name: str
    value: float
    unit: str
    target: float | None = None

    def __str__(self) -> str:
        units = UNITS[self.unit]
        scale, unit = next((u for u in units if self.value >= u[0]), units[-1])
        value = self.value / scale
        return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


@dataclass(frozen=True)
class Result:
    """The answer must be the same for both sides."""

    figures: list[Figure]
    answer: str = ""


@dataclass(frozen=True)
class Line:
    name: str
    theirs: str = ""
    ours: str = ""
    verdict: str = ""
    ratio: float | None = None
    target: float | None = None

    def __str__(self) -> str:
        ratio = "" if self.ratio is None else f"{self.ratio:,.2f}x"
        return f"| {self.name} | {self.theirs} | {self.ours} | {ratio} | {self.verdict} |"


def verdict(target: str, met: bool) -> str:
    return f"{target}, {'met' if met else '**missed**'}"


def line_for(theirs: Figure, ours: Figure) -> Line:
    ratio = theirs.value / ours.value if ours.value else float("inf")
    target = ours.target
    outcome = "" if target is None else verdict(f"{target:.3g}x", ratio >= target)
    return Line(ours.name, str(theirs), str(ours), outcome, ratio, target)


@dataclass
class Report:
    title: str
    machine: str
    columns: tuple[str, str] = ("heap", "hbase_fdw")
    note: str = ""
    seconds: float = 0
    lines: list[Line] = field(default_factory=list)

    def __str__(self) -> str:
        head = f"| workload | {' | '.join(self.columns)} | ratio | target |\n|---|--:|--:|--:|---|"
        table = "\n".join([head, *map(str, self.lines)]) if self.lines else ""
        return "\n\n".join(filter(None, [f"## {self.title}", self.note, table])) + "\n"

    def save(self, path: Path) -> None:
        part = path.with_suffix(".part")
        part.write_text(json.dumps(asdict(self), indent=1))
        part.replace(path)

    @staticmethod
    def read(path: Path) -> "Report":
        fields = json.loads(path.read_text())
        return Report(**fields | {"lines": [Line(**line) for line in fields["lines"]]})
