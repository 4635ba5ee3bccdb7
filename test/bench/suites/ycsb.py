"""YCSB

Its workloads A to F, and its updates alone, as mixes of the pgbench scripts in ../ycsb, on
a twentieth as many rows as the calls. Figures are the time for each operation, of all clients
together. The floor is the ratio of the same scripts without a table: no table can do better.
"""

import itertools
import re
import statistics
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from generated import load_table
from measure import Query
from report import Figure, Result, line_for
from server import SIDES, Side, kept_evicted, restart, settle
from suite import HERE, ROWS, SANDBOX, Suite

SIZE = ROWS // 20
ROUNDS = 3
CLIENTS = (1, 8)
MIXES = {
    "A": {"read": 50, "update": 50},
    "B": {"read": 95, "update": 5},
    "C": {"read": 100},
    "D": {"latest": 95, "insert": 5},
    "E": {"scan": 95, "insert": 5},
    "F": {"read": 50, "update": 50},
    "updates alone": {"update": 100},
}
# Every row, and some read by key and by scan as the scripts do.
ANSWERS = f"""
    SELECT sum(hash_record(t)) FROM usertable t UNION ALL
    SELECT sum(hash_record(t))
    FROM (SELECT ycsb_key AS key FROM usertable_rows LIMIT {min(SIZE, 500)}) keys,
         LATERAL ((SELECT * FROM usertable WHERE ycsb_key = key) UNION ALL
                  (SELECT * FROM usertable WHERE ycsb_key >= key ORDER BY ycsb_key LIMIT 50)) t"""

# Its reads send as many constant rows, and its writes only compute a value.
NO_TABLE = Side("public")
CONSTANT_ROW = "SELECT 'user' || :key, " + ", ".join([f"text '{'x' * 100}'"] * 10)
WITHOUT_TABLE = {
    r"^SELECT .* LIMIT :length;": f"{CONSTANT_ROW} FROM generate_series(1, :length);",
    r"^SELECT \* .*;": f"{CONSTANT_ROW};",
    r"^(UPDATE|INSERT) [^;]*;": "SELECT WHERE field(:seed) = '';",
}

# Each run has a seed, and numbers for its new rows, of its own.
RUNS = {side: itertools.count(1) for side in [*SIDES, NO_TABLE]}

Cell = tuple[str, int]


def script(side: Side, name: str) -> Path:
    path = HERE / "ycsb" / f"{name}.sql"
    if side != NO_TABLE:
        return path
    text = path.read_text()
    for statement, instead in WITHOUT_TABLE.items():
        text = re.sub(statement, instead, text, flags=re.MULTILINE)
    path = SANDBOX / path.name
    path.write_text(text)
    return path


def pgbench(side: Side, cell: Cell, length: str = "--time=1") -> float:
    mix, clients = cell
    number = next(RUNS[side])
    variables = {
        "rows": SIZE,
        "first": SIZE + number * 10_000_000,
        "inserted": 0,
        "read_first": int(mix == "F"),
    }
    options = [length, f"--client={clients}", f"--jobs={min(clients, 2)}"]
    options += [f"--define={name}={value}" for name, value in variables.items()]
    options += [f"--file={script(side, name)}@{share}" for name, share in MIXES[mix].items()]
    seconds = side.pgbench([*options, f"--random-seed={number}"])
    settle()
    return seconds


def check(side: Side) -> Result:
    """Timed runs do different amounts of work, so answers are compared after counted ones."""
    for mix in MIXES:
        pgbench(side, (mix, 1), "--transactions=1000")
    return Result([], side.sql(ANSWERS))


def name_of(cell: Cell, place: str) -> str:
    return f"YCSB {cell[0]}, {cell[1]} client{'s' * (cell[1] > 1)}, {place}"


def cells_for(suite: Suite, place: str) -> dict[Cell, str]:
    names = {cell: name_of(cell, place) for cell in itertools.product(MIXES, CLIENTS)}
    return {cell: name for cell, name in names.items() if suite.wants(name)}


def add(suite: Suite, name: str, times: list[float], target: float) -> None:
    heap, ours, floor = times
    line = line_for(Figure(name, heap, "s"), Figure(name, ours, "s", target))
    suite.add(replace(line, verdict=f"{line.verdict}; floor {heap / floor:.2f}x"))


def in_memory(suite: Suite) -> None:
    for cell, name in cells_for(suite, "in memory").items():
        rounds = [[pgbench(side, cell) for side in [*SIDES, NO_TABLE]] for _ in range(ROUNDS)]
        times = [statistics.fmean(own) for own in zip(*rounds, strict=True)]
        add(suite, name, times, target=2 if cell[0] == "E" else 1)


def beyond_memory(suite: Suite, *, from_disk: bool) -> None:
    """Each side has an eighth of the rows' size, which ours divides among its three uses."""
    cells = cells_for(suite, "from disk" if from_disk else "beyond memory")
    quarter = max(SIZE // 32, 1024)
    ours = {
        "shared_buffers": f"{2 * quarter}kB",
        "hbase.block_cache_size": f"{quarter}kB",
        "hbase.memstore_size": f"{quarter}kB",
    }
    times: dict[Cell, list[float]] = {cell: [] for cell in cells}
    for side in SIDES:
        restart({"shared_buffers": f"{4 * quarter}kB"} if side.is_heap else ours)
        with kept_evicted(side.files()) if from_disk else nullcontext():
            pgbench(side, ("C", 8), f"--time={ROUNDS}" if from_disk else "--time=1")
            for cell in cells:
                times[cell].append(pgbench(side, cell, f"--time={ROUNDS}"))
    for cell, name in cells.items():
        times[cell].append(pgbench(NO_TABLE, cell, f"--time={ROUNDS}"))
        add(suite, name, times[cell], target=1 if cell[0] in {"B", "C", "D"} else 2)


def run(suite: Suite) -> None:
    load_table(suite, "usertable", SIZE)
    search = "SELECT count(*) FROM usertable WHERE field3 LIKE '%abcd%'"
    suite.compare(Query("usertable: search one field", search, target=1))
    suite.record("YCSB", *map(check, SIDES))
    in_memory(suite)
    beyond_memory(suite, from_disk=False)
    beyond_memory(suite, from_disk=True)
