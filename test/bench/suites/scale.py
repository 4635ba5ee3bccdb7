"""Ten times the rows

Our table alone, in the same memory. The larger one has the same calls in ten successive
years, so every phone's rows keep arriving until the end of the load.
"""

from pathlib import Path

from measure import Lookup, Statement
from records import create_calls
from report import Figure, Result
from server import OURS, restart, sql
from suite import ROWS, SANDBOX, Suite, calls_file, create_probes

TARGET = 1 / 1.5
# The answer leaves out the year.
READ = Lookup(
    "one row by key",
    """phone, callee, seconds, tower, kind, cents FROM calls
       WHERE phone = probe.phone AND started = probe.started""",
    target=TARGET,
)


def measure(years: int, data: Path) -> Result:
    restart()
    create_calls(OURS)
    totals = f"SELECT count(*) / {years}.0 = {ROWS}, (sum(cents) / {years})::bigint FROM calls"
    load = Statement("COPY", f"COPY calls FROM '{data}'", totals).measure_on(OURS)
    seconds, wal, memory = load.figures
    rows = years * ROWS
    figures = [
        Figure("COPY, for each row", seconds.value / rows, "s", TARGET),
        Figure("COPY: WAL for each row", wal.value / rows, "B"),
        memory,
    ]
    OURS.tidy("calls")
    figures.append(Figure("size of a row", OURS.size("calls") / rows, "B"))

    create_probes("ours.calls", calls_file(), ROWS)
    sql(
        "SET TimeZone = 'UTC'",
        f"UPDATE probes SET started = started + n % {years} * interval '1 year'",
        "CLUSTER probes USING probes_pkey",
    )
    OURS.prewarm("calls")
    (read,) = READ.measure([OURS])
    OURS.drop("calls")
    return Result(figures + read.figures, f"{load.answer.partition('then')[2]} {read.answer}")


def run(suite: Suite) -> None:
    suite.report.columns = (f"{ROWS:,} rows", f"{10 * ROWS:,} rows")
    small = measure(1, calls_file())
    data = SANDBOX / "decade.tsv"
    calls = calls_file().read_bytes()
    with data.open("wb") as file:
        file.writelines(calls.replace(b"\t2026-", b"\t%d-" % year) for year in range(2026, 2036))
    del calls
    large = measure(10, data)
    data.unlink()
    suite.record("ten times the rows", small, large)
