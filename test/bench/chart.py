"""Draw the chief ratios of a run as an SVG bar chart, on a logarithmic scale."""

import math
from html import escape
from pathlib import Path

from report import Line, Report

# The headline targets, and the ordinary work at which a heap table is hard to beat.
CHOSEN = {
    "load": ["COPY", "size"],
    "queries": [
        "max",
        "max by prefix",
        "max with two filters",
        "count",
        "sum, avg",
        "group by kind",
        "group by phone",
        "every row, two columns",
        "one row by key",
        "one phone's calls",
        "one phone's latest 10",
        "one phone's max",
    ],
    "writes": ["insert one row", "update one row by key", "insert 100 random keys"],
    "ycsb": ["YCSB A, 8 clients, beyond memory", "YCSB E, 8 clients, beyond memory"],
    "whole": ["update every row", "delete every row"],
    "dump": ["dump and restore"],
}
WIDTH, LEFT, RIGHT, TOP, ROW = 820, 310, 25, 66, 22
BETTER, WORSE, PEER, INK, GRID = "#2b7bba", "#d1495b", "#e9a400", "#24292f", "#d8dee4"


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y + 4}" text-anchor="{anchor}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, color: str) -> str:
    """A rectangle whose middle is at the height y."""
    place = f'x="{x:.1f}" y="{y - height / 2}" width="{width:.1f}" height="{height}"'
    return f'<rect {place} fill="{color}"/>'


def dot(x: float, y: float) -> str:
    return f'<circle cx="{x:.1f}" cy="{y}" r="4.5" fill="{PEER}" stroke="white"/>'


def tick(x: float, y: float) -> str:
    return box(x - 1, y, 2, 18, INK)


def read(results: Path, suite: str) -> dict[str, Line]:
    path = results / f"{suite}.json"
    return {line.name: line for line in Report.read(path).lines} if path.exists() else {}


def bars(results: Path) -> list[tuple[Line, float, float | None]]:
    """Each line with its ratio to the heap, and with DuckDB's."""
    duckdb = read(results, "duckdb")
    found = []
    for suite, names in CHOSEN.items():
        lines = read(results, suite)
        for line in (lines[name] for name in names if name in lines):
            against = duckdb.get(line.name, Line("")).ratio
            if line.ratio:
                found.append((line, line.ratio, line.ratio / against if against else None))
    return found


def draw(results: Path) -> str:
    rows = bars(results)
    values = [1.0, *(v for line, ours, peer in rows for v in (ours, peer, line.target) if v)]
    low, high = math.floor(math.log10(min(values))), math.floor(math.log10(max(values))) + 1
    height = TOP + ROW * len(rows) + 22

    def x(ratio: float) -> float:
        return LEFT + (math.log10(ratio) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    shapes = [
        box(0, height / 2, WIDTH, height, "white"),
        text(LEFT, 16, "Times faster, or smaller, than a heap table with the same key"),
        *(box(LEFT, 38, 14, 12, BETTER), text(LEFT + 20, 38, "hbase_fdw")),
        *(tick(LEFT + 115, 38), text(LEFT + 123, 38, "target")),
    ]
    if any(peer for _, _, peer in rows):
        shapes += [dot(LEFT + 195, 38), text(LEFT + 205, 38, "DuckDB")]
    for decade in (10**power for power in range(low, high + 1)):
        shapes.append(box(x(decade), TOP + ROW * (len(rows) - 1) / 2, 1, ROW * len(rows), GRID))
        shapes.append(text(x(decade), height - 18, f"{decade:,}x", "middle"))
    for number, (line, ratio, peer) in enumerate(rows):
        y = TOP + ROW * number
        start, end = sorted([x(1), x(ratio)])
        shapes += [
            text(LEFT - 75, y, line.name, "end"),
            text(LEFT - 12, y, f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x", "end"),
            box(start, y, end - start, 12, BETTER if ratio >= 1 else WORSE),
            tick(x(line.target), y) if line.target else "",
            dot(x(peer), y) if peer else "",
        ]
    size = f'width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
    style = f'font-family="sans-serif" font-size="12" fill="{INK}"'
    start_tag = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>'
    return "\n".join([start_tag, *filter(None, shapes), "</svg>\n"])
