"""Sustained writes

Random-key writes for minutes on end, beside reads, on a table larger than the buffer pool.
Each table is written for DURATION seconds, or the heap table for HEAP_DURATION.
"""

import os
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from records import BATCH, WRITE, create_calls
from report import Line, verdict
from server import PGBENCH, SIDES, Side, restart, sql, wal_position
from suite import PROBES, ROWS, Suite, calls_file, create_probes

DURATION = int(os.environ.get("DURATION") or 600)
HEAP_DURATION = int(os.environ.get("HEAP_DURATION") or DURATION)
READS_PER_SECOND = 500
INTERVALS = 10
MB = 2**20

READ = """
    \\set n random(0, :probes - 1)
    SELECT * FROM calls
    WHERE (phone, started) = (SELECT phone, started FROM probes WHERE n = :n);"""


@dataclass(frozen=True)
class Outcome:
    """Rates are rows a second, and latencies milliseconds."""

    seconds: int
    buffers: int
    first_size: int
    last_size: int
    compacted_size: int
    rates: list[float]
    write_p99: float
    write_worst: float
    read_p99: float
    read_worst: float
    wal_per_byte: float
    rewrites: float | None


def load(side: Side) -> None:
    restart()
    create_calls(side)
    side.sql(f"COPY calls FROM '{calls_file()}'", "VACUUM ANALYZE calls")
    create_probes(f"{side.schema}.calls", calls_file(), ROWS)
    buffers = f"{max(side.size('calls') // 5 // 1024, 1024)}kB"
    restart({"shared_buffers": buffers, "max_wal_size": "4GB", "checkpoint_timeout": "5min"})


def start_client(side: Side, script: str, log: Path, *options: str) -> subprocess.Popen[bytes]:
    log.with_suffix(".sql").write_text(script)
    command = [*PGBENCH, "--random-seed=1", "--log"]
    command += ["--define=serial=0", f"--define=probes={PROBES}", f"--log-prefix={log}-log"]
    command += [f"--file={log}.sql", *options]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, env=side.env)


def read_log(log: Path) -> tuple[list[float], list[float]]:
    """When each transaction ended, and its latency without any lag behind the schedule."""
    (path,) = log.parent.glob(f"{log.name}-log.*")
    ends, latencies = [], []
    with path.open() as lines:
        for line in lines:
            _, _, micros, _, second, micro, *lag = map(int, line.split())
            ends.append(second + micro / 1e6)
            latencies.append((micros - sum(lag)) / 1000)
    return ends, latencies


def rates_over_time(ends: list[float], seconds: int) -> list[float]:
    counts = [0] * INTERVALS
    for end in ends:
        counts[min(int((end - ends[0]) * INTERVALS / seconds), INTERVALS - 1)] += 1
    return [count * BATCH * INTERVALS / seconds for count in counts]


def p99(latencies: list[float]) -> float:
    return statistics.quantiles(latencies, n=100, method="inclusive")[-1]


def measure(side: Side, seconds: int) -> Outcome:
    first_size = side.size("calls")
    wal = wal_position()
    with tempfile.TemporaryDirectory() as directory:
        writes, reads = Path(directory, "writes"), Path(directory, "reads")
        clients = [
            start_client(side, WRITE, writes, f"--time={seconds}"),
            start_client(side, READ, reads, f"--time={seconds}", f"--rate={READS_PER_SECOND}"),
        ]
        statuses = [client.wait() for client in clients]
        if any(statuses):
            raise RuntimeError("pgbench failed.")
        ends, write_latencies = read_log(writes)
        _, read_latencies = read_log(reads)

    wal = wal_position() - wal
    last_size = side.size("calls")
    written = len(ends) * BATCH
    rewrites = sql(
        "SELECT 1 + compacted_bytes::float8 / nullif(flushed_bytes, 0) FROM hbase.stat_tables"
    )
    if int(side.sql("SELECT count(*) FROM calls")) != ROWS + written:
        raise RuntimeError(f"{side.schema}.calls does not have the rows that were written.")
    side.sql("VACUUM FULL calls")
    return Outcome(
        seconds=seconds,
        buffers=int(sql("SELECT pg_size_bytes(current_setting('shared_buffers'))")),
        first_size=first_size,
        last_size=last_size,
        compacted_size=side.size("calls"),
        rates=rates_over_time(ends, seconds),
        write_p99=p99(write_latencies),
        write_worst=max(write_latencies),
        read_p99=p99(read_latencies),
        read_worst=max(read_latencies),
        wal_per_byte=wal / (written * calls_file().stat().st_size / ROWS),
        rewrites=float(rewrites) if rewrites else None,
    )


def describe(outcome: Outcome) -> dict[str, str]:
    rates = outcome.rates
    return {
        "duration": f"{outcome.seconds} s",
        "shared_buffers": f"{outcome.buffers / MB:,.0f} MB",
        "size before and after": (
            f"{outcome.first_size / MB:,.0f} MB, {outcome.last_size / MB:,.0f} MB"
        ),
        "rows a second": f"{statistics.mean(rates):,.0f}",
        **{f"in tenth {i + 1}": f"{rate:,.0f}" for i, rate in enumerate(rates)},
        "last tenth against the second": f"{rates[-1] / max(rates[1], 1):.0%}",
        "write p99": f"{outcome.write_p99:,.1f} ms",
        "worst write": f"{outcome.write_worst:,.0f} ms",
        "read p99": f"{outcome.read_p99:,.1f} ms",
        "worst read": f"{outcome.read_worst:,.0f} ms",
        "WAL per byte of the rows as text": f"{outcome.wal_per_byte:.2f}",
        "store file bytes written per byte flushed": (
            f"{outcome.rewrites:.2f}" if outcome.rewrites else ""
        ),
        "size against compacted size": f"{outcome.last_size / outcome.compacted_size:.2f}x",
    }


def report(suite: Suite, heap: Outcome, hbase: Outcome) -> None:
    targets = {
        "rows a second": ("3x the heap", sum(hbase.rates) >= 3 * sum(heap.rates)),
        "last tenth against the second": ("80%", hbase.rates[-1] >= 0.8 * hbase.rates[1]),
        "worst write": ("1,000 ms", hbase.write_worst <= 1000),
        "size against compacted size": ("1.5x", hbase.last_size <= 1.5 * hbase.compacted_size),
    }
    for (name, theirs), ours in zip(describe(heap).items(), describe(hbase).values(), strict=True):
        suite.add(Line(name, theirs, ours, verdict(*targets[name]) if name in targets else ""))


def run(suite: Suite) -> None:
    outcomes = []
    for side in SIDES:
        load(side)
        outcomes.append(measure(side, HEAP_DURATION if side.is_heap else DURATION))
        side.drop("calls")
    report(suite, *outcomes)
