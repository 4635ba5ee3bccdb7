"""The tables of tables/*.sql, whose rows come from a view."""

from pathlib import Path

from measure import Size, Statement
from server import PSQL, SIDES, Side
from suite import HERE, WORK, Suite


def load_table(suite: Suite, table: str, rows: int) -> Path:
    """Create and fill both sides, and report load and size. Returns the rows as COPY text."""
    data = WORK / "generated.tsv"
    script = f"--file={HERE}/tables/{table}.sql"
    export = f"--command=COPY (TABLE {table}_rows) TO '{data}'"
    Side("public").run([*PSQL, f"--set=rows={rows}", script, export])

    totals = f"SELECT count(*), sum(hash_record(t)) FROM {table} t"
    load = Statement(f"{table}: COPY", f"COPY {table} FROM '{data}'", totals, target=1)
    suite.record(load.name, *load.measure(SIDES))
    for side in SIDES:
        side.tidy(table)
        side.prewarm(table)
    suite.compare(Size(f"{table}: size", table, target=1))
    return data
