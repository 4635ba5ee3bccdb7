"""Run the workloads on a heap table, then on ours, and print a Markdown table.

Usage: bench.py DATA ROWS [PATTERN...]

The tables take turns, so that each has the whole buffer pool, and neither's background
work is charged to the other. The exit status is 1 if a workload fails or the answers
differ; a missed target is only reported.
"""

import os
import platform
import re
import signal
import subprocess
import sys
from pathlib import Path

from measure import PROBES, Figure, Result, Table, Workload, sql
from workloads import CREATE_HBASE, CREATE_HEAP, LOAD, WORKLOADS

UNITS: dict[str, list[tuple[float, str]]] = {
    "s": [(1, "s"), (1e-3, "ms"), (1e-6, "µs")],
    "B": [(2**20, "MB"), (2**10, "kB"), (1, "B")],
}

Results = dict[str, Result]


def progress(table: Table, workload: Workload) -> None:
    print(f"{table.relation}: {workload.name}", file=sys.stderr)


def run_workloads(table: Table, workloads: list[Workload]) -> Results:
    """Leave out those that fail; the client has printed why."""
    sql(f"""
        SELECT pg_prewarm('{table.relation}');
        SELECT pg_prewarm(indexrelid) FROM pg_index WHERE indrelid = '{table.relation}'::regclass
    """)
    results = {}
    for workload in workloads:
        progress(table, workload)
        try:
            results[workload.name] = workload.measure(table)
        except subprocess.CalledProcessError:
            continue
    return results


def load(table: Table, create: str) -> Results:
    progress(table, LOAD)
    sql(create)
    return {LOAD.name: LOAD.measure(table)}


def sample_probes(rows: int) -> None:
    sql(
        "SELECT setseed(0)",
        f"""CREATE TABLE probes AS
            SELECT row_number() OVER (ORDER BY random())::int - 1 AS n, *
            FROM calls TABLESAMPLE BERNOULLI ({min(100 * PROBES / rows, 100)}) REPEATABLE (1)""",
        "ALTER TABLE probes ADD PRIMARY KEY (n)",
        "CLUSTER probes USING probes_pkey",
        "VACUUM ANALYZE probes",
    )


def show(figure: Figure) -> str:
    units = UNITS[figure.unit]
    scale, unit = next((u for u in units if figure.value >= u[0]), units[-1])
    value = figure.value / scale
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def report_line(heap: Figure, hbase: Figure) -> str:
    ratio = heap.value / hbase.value if hbase.value else float("inf")
    target = ""
    if heap.target is not None:
        target = f"{heap.target}x, {'met' if ratio >= heap.target else '**missed**'}"
    return f"| {heap.name} | {show(heap)} | {show(hbase)} | {ratio:,.2f}x | {target} |"


def describe_machine(rows: int) -> str:
    cpu = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    versions = sql("""
        SELECT format('hbase_fdw %s, PostgreSQL %s, shared_buffers %s', extversion,
                      current_setting('server_version'), current_setting('shared_buffers'))
        FROM pg_extension WHERE extname = 'hbase_fdw'""")
    return (
        f"{rows:,} rows; {versions}; {cpu[1] if cpu else platform.machine()}, "
        f"{os.cpu_count()} cores, {memory:.0f} GB, {platform.system()} {platform.release()}."
    )


def report(names: list[str], heap: Results, hbase: Results) -> bool:
    """Print the table, and return whether every workload ran and agreed."""
    agreed = 0
    print("| workload | heap | hbase_fdw | ratio | target |\n|---|--:|--:|--:|---|")
    for name in names:
        if name not in heap or name not in hbase:
            print(f"| {name} | | | | **failed** |")
        elif heap[name].answer != hbase[name].answer:
            print(f"| {name} | | | | **answers differ** |")
            print(f"{name}: {heap[name].answer} against {hbase[name].answer}", file=sys.stderr)
        else:
            print(*map(report_line, heap[name].figures, hbase[name].figures), sep="\n")
            agreed += 1
    print(f"\n{agreed} of {len(names)} workloads gave the same answer on both tables.")
    return agreed == len(names)


def main(data: str, rows: int, patterns: list[str]) -> int:
    chosen = re.compile("|".join(patterns), re.IGNORECASE)
    workloads = [w for w in WORKLOADS if chosen.search(w.name)]
    if not workloads and not chosen.search(LOAD.name):
        sys.exit("No workload matches. Their names: " + "; ".join(w.name for w in WORKLOADS))
    sql("CREATE EXTENSION hbase_fdw", "CREATE EXTENSION pg_prewarm")
    machine = describe_machine(rows)

    table = Table("calls", data, rows)
    heap = load(table, CREATE_HEAP)
    sql("VACUUM ANALYZE calls")
    sample_probes(rows)
    heap |= run_workloads(table, workloads)
    sql("DROP TABLE calls")

    table = Table("calls_store", data, rows)
    hbase = load(table, CREATE_HBASE)
    hbase |= run_workloads(table, workloads)

    print(f"\n{machine}\n")
    return 0 if report([w.name for w in [LOAD, *workloads]], heap, hbase) else 1


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(main(sys.argv[1], int(sys.argv[2]), sys.argv[3:]))
