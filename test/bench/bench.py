"""Run the suites, and print each one's Markdown table when it is done.

A suite is a file in suites/ with a function run(Suite); the first line of its docstring is
its title. It starts in an empty database, on a server with the settings of test/bench.sh.

SUITES names those to run, in order; the default is all but those named in SKIP. WORKLOADS
has patterns that choose within them. ROWS sets the size of everything. The exit status is 1
if a workload fails or answers differ; a missed target is only reported.
"""

import importlib
import os
import platform
import re
import signal
import sys
import time
import traceback
from pathlib import Path

from chart import draw
from report import Report
from server import SIDES, restart, shell, sql
from suite import HERE, ROWS, Suite, use_database

RESULTS = Path(f"build/bench-{ROWS}")


def words(variable: str) -> list[str]:
    return os.environ.get(variable, "").split()


def choose_suites() -> list[str]:
    known = sorted(path.stem for path in HERE.glob("suites/*.py"))
    for name in words("SUITES") + words("SKIP"):
        if name not in known:
            sys.exit(f'There is no suite "{name}". The suites are: {" ".join(known)}')
    if words("WORKLOADS") and not words("SUITES"):
        sys.exit(f"WORKLOADS chooses within SUITES, so name some of: {' '.join(known)}")
    return [name for name in words("SUITES") or known if name not in words("SKIP")]


def describe_machine() -> str:
    cpu = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    versions = sql("""
        SELECT format('hbase_fdw %s, PostgreSQL %s, shared_buffers %s', extversion,
                      current_setting('server_version'), current_setting('shared_buffers'))
        FROM pg_extension WHERE extname = 'hbase_fdw'""")
    return (
        f"{ROWS:,} rows; {versions}; {cpu[1] if cpu else platform.machine()}, "
        f"{os.cpu_count()} cores, {memory:.0f} GB, {platform.system()} {platform.release()}."
    )


def summarize() -> None:
    """Gather the latest results of every suite, from this run or an earlier one."""
    reports = [Report.read(path) for path in sorted(RESULTS.glob("*.json"))]
    machines = sorted({f"{report.machine}\n" for report in reports})
    (RESULTS / "tables.md").write_text("\n".join([*machines, *map(str, reports)]))
    (RESULTS / "chart.svg").write_text(draw(RESULTS))


def run_suite(name: str, machine: str) -> bool:
    """Return whether every workload ran and agreed."""
    module = importlib.import_module(f"suites.{name}")
    report = Report(str(module.__doc__).splitlines()[0], machine)
    chosen = re.compile("|".join(words("WORKLOADS")), re.IGNORECASE)
    suite = Suite(report, RESULTS / f"{name}.json", chosen)

    print(f"{name}:", file=sys.stderr)
    start = time.perf_counter()
    try:
        restart()
        use_database("scratch", template="empty")
        module.run(suite)
    except Exception:
        traceback.print_exc()
        suite.fail("the rest of the suite")
    if suite.failed:
        shell('echo "The log of the server ends:" >&2; tail -n 20 "$work/server.log" >&2')
    report.seconds = time.perf_counter() - start
    report.save(suite.path)
    print(f"{name} took {report.seconds:.0f} s", file=sys.stderr)
    print(report, flush=True)
    summarize()
    return not suite.failed


def main() -> None:
    names = choose_suites()
    if ROWS < 1000:
        sys.exit("ROWS must be 1000 or more.")
    RESULTS.mkdir(parents=True, exist_ok=True)
    use_database("empty", template="template0")
    sql(
        "CREATE EXTENSION hbase_fdw",
        "CREATE EXTENSION pg_prewarm",
        *(f"CREATE SCHEMA {side.schema}" for side in SIDES),
    )
    machine = describe_machine()
    print(f"{machine}\n", flush=True)
    failed = [name for name in names if not run_suite(name, machine)]
    print(f"The tables and the chart are in {RESULTS}.", file=sys.stderr)
    if failed:
        sys.exit(f"A workload failed, or answers differed, in: {' '.join(failed)}")


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    main()
