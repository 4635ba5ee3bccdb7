"""DuckDB

The headline aggregates on its own database file, sorted by our row key, with every core.
"""

import itertools
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from measure import Query
from records import AGGREGATES, COLUMNS, load_calls, use_calls
from report import Figure, Result
from server import OURS
from server import run as run_program
from suite import Suite, calls_file

ROUNDS = 5
REPEATS = 5
CLOCK = ".mode list\nSELECT epoch_us(now());\n.mode trash\n"


def duckdb(database: Path, script: str) -> str:
    command = ["duckdb", "-init", "/dev/null", "-bail", "-list", "-noheader", str(database)]
    return run_program(command, script).decode()


def load(database: Path) -> list[Figure]:
    columns = COLUMNS.replace('COLLATE "C"', "")
    start = time.perf_counter()
    duckdb(
        database,
        f"""CREATE TEMP TABLE arriving ({columns});
            COPY arriving FROM '{calls_file()}' (DELIMITER '\t', HEADER false);
            CREATE TABLE calls AS FROM arriving ORDER BY phone, started DESC;""",
    )
    seconds = time.perf_counter() - start
    return [Figure("COPY", seconds, "s"), Figure("size", database.stat().st_size, "B")]


def rounded(output: str) -> str:
    """The rows in order. DuckDB's mean is a float, where PostgreSQL's is a numeric."""
    rows = [line.split("|") for line in output.splitlines()]
    return str(sorted([f"{float(v):.10g}" if "." in v else v for v in row] for row in rows))


def measure(database: Path, query: Query) -> Result:
    """Its timer counts only milliseconds, so a clock is read between batches of runs."""
    batch = f"{query.query};\n" * REPEATS + CLOCK
    _, *clocks = map(int, duckdb(database, CLOCK + batch * (1 + ROUNDS)).split())
    micros = statistics.median(b - a for a, b in itertools.pairwise(clocks)) / REPEATS
    return Result([Figure(query.name, micros / 1e6, "s")], rounded(duckdb(database, query.query)))


def run(suite: Suite) -> None:
    if not shutil.which("duckdb"):
        suite.report.note = "Skipped: `duckdb` is not on the PATH."
        return
    version = run_program(["duckdb", "--version"]).decode().split()[0]
    suite.report.columns = (f"DuckDB {version}", "hbase_fdw")
    suite.report.note = "DuckDB's table has no key, so its load checks none."
    use_calls()
    with tempfile.TemporaryDirectory() as directory:
        database = Path(directory, "calls.duckdb")
        theirs = load(database)
        seconds, *_, size = load_calls()[1].figures
        ours = [Figure(figure.name, figure.value, figure.unit) for figure in (seconds, size)]
        suite.record("COPY", Result(theirs), Result(ours))
        for query in AGGREGATES:
            if suite.wants(query.name):
                (timed,) = Query(query.name, query.query).measure([OURS])
                answer = rounded(OURS.sql(query.query))
                suite.record(query.name, measure(database, query), Result(timed.figures, answer))
