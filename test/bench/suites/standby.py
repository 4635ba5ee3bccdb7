"""A standby during a load

How far a streaming standby falls behind while hbase_fdw is written to at full speed.
"""

import time
from bisect import bisect_right
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from records import TOTALS, WRITE, create_calls
from report import Figure, Line, verdict
from server import OURS, PSQL, shell, sql
from suite import PROBES, ROWS, Suite, calls_file, create_probes

PORT = 5433  # It only names a socket in the benchmark's own directory.
SECONDS = min(30, max(3, ROWS // 300_000))
INTERVAL = 0.2
PATIENCE = 600


@dataclass(frozen=True)
class Outcome:
    """Times are seconds. The lags are the worst in each third of the load."""

    duration: float
    wal: int
    lags: list[float]
    catch_up: float


@contextmanager
def standby() -> Iterator[None]:
    try:
        shell(f"""
            as_server_user pg_basebackup -D standby --checkpoint=fast --no-sync --no-manifest -R
            as_server_user pg_ctl start --silent -D standby -l standby.log \
                -o '-p {PORT} -c shared_buffers=512MB'""")
        yield
    finally:
        shell("""
            as_server_user pg_ctl stop --silent --mode=immediate -D standby || true
            as_server_user rm -rf standby""")


def on_standby(query: str) -> str:
    return OURS.run([*PSQL, f"--port={PORT}"], query).decode().strip()


def written() -> int:
    return int(sql("SELECT pg_current_wal_lsn() - '0/0'"))


def replayed() -> int:
    return int(on_standby("SELECT pg_last_wal_replay_lsn() - '0/0'"))


def catch_up() -> float:
    """The seconds until the standby has all that is committed now."""
    start = time.perf_counter()
    commit = "SELECT pg_logical_emit_message(true, '', '') - '0/0'"
    position = int(sql("SET synchronous_commit = local", commit))
    while replayed() <= position:
        if time.perf_counter() - start > PATIENCE:
            raise RuntimeError("The standby did not catch up.")
        time.sleep(0.02)
    return time.perf_counter() - start


def measure(load: Callable[[], object]) -> Outcome:
    """The lag is the time since the primary was first seen beyond the standby's position."""
    catch_up()
    times: list[float] = []
    positions: list[int] = []
    lags: list[float] = []
    with ThreadPoolExecutor() as pool:
        loading = pool.submit(load)
        while not loading.done() or len(lags) < 3:
            positions.append(written())
            times.append(time.perf_counter())
            ahead = bisect_right(positions, replayed())
            lags.append(times[-1] - times[min(ahead, len(times) - 1)])
            time.sleep(INTERVAL)
        loading.result()
    duration = time.perf_counter() - times[0]
    thirds = [max(lags[i * len(lags) // 3 : (i + 1) * len(lags) // 3]) for i in range(3)]
    outcome = Outcome(duration, written() - positions[0], thirds, catch_up())
    if on_standby(TOTALS) != OURS.sql(TOTALS):
        raise RuntimeError("The standby does not have the primary's rows.")
    return outcome


def describe(outcome: Outcome) -> dict[str, str]:
    return {
        "duration": f"{outcome.duration:.1f} s",
        "WAL a second": str(Figure("", outcome.wal / outcome.duration, "B")),
        **{f"worst lag in third {i + 1}": f"{lag:.1f} s" for i, lag in enumerate(outcome.lags)},
        "catching up afterwards": f"{outcome.catch_up:.2f} s",
    }


def run(suite: Suite) -> None:
    create_calls(OURS)
    create_probes("ours.calls", calls_file(), ROWS)
    batches = [f"--time={SECONDS}", "--define=serial=0", f"--define=probes={PROBES}", "--file=-"]
    with standby():
        outcomes = [
            measure(lambda: OURS.sql(f"COPY calls FROM '{calls_file()}'")),
            measure(lambda: OURS.pgbench(batches, WRITE)),
        ]

    targets = {
        "worst lag in third 3": (
            "at most 1 s above the first",
            all(o.lags[2] <= o.lags[0] + 1 for o in outcomes),
        ),
        "catching up afterwards": ("2 s", all(o.catch_up <= 2 for o in outcomes)),
    }
    suite.report.columns = ("COPY", "batches of 100 rows")
    copy, small = map(describe, outcomes)
    for name in copy:
        judged = verdict(*targets[name]) if name in targets else ""
        suite.add(Line(name, copy[name], small[name], judged))
