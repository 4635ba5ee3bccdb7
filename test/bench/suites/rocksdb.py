"""RocksDB

Its db_bench, on a tenth as many rows as the calls: 16-byte keys in random order, and
100-byte values that compress to half. It calls a library where we run an SQL statement.
"""

import re
import shutil
import subprocess
import tempfile

from measure import Lookup, Statement
from report import Figure, Result
from server import OURS
from suite import PROBES, ROWS, WORK, Suite, create_probes

SIZE = ROWS // 10
# Like ours: logged without syncing, lz4, bloom filters, and everything in memory.
OPTIONS = [
    "--benchmarks=filluniquerandom,waitforcompaction,readrandom,readrandom,seekrandom",
    f"--num={SIZE}",
    f"--reads={PROBES * 5}",
    "--batch_size=1000",
    "--seek_nexts=10",
    "--compression_type=lz4",
    "--bloom_bits=10",
    f"--cache_size={2 * 2**30}",
    "--seed=1",
]
PAIRS = f"""
    SELECT int8send(n) || '00000000', half || half
    FROM generate_series(0::bigint, {SIZE - 1}) n, substr(sha512(int8send(n)), 1, 50) half
    ORDER BY hashint8(n)"""
READS = {
    "readrandom": Lookup("get", "value FROM pairs WHERE rowkey = probe.rowkey"),
    "seekrandom": Lookup(
        "seek and read 10", "* FROM pairs WHERE rowkey >= probe.rowkey ORDER BY rowkey LIMIT 10"
    ),
}


def db_bench() -> str:
    with tempfile.TemporaryDirectory() as directory:
        command = ["db_bench", f"--db={directory}", *OPTIONS]
        return subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)


def result(output: str, benchmark: str, name: str) -> Result:
    """The last run of a benchmark. Its values are its own, so the answer is that none is lost."""
    micros, rest = re.findall(rf"\b{benchmark} *: *([\d.]+) micros/op(.*)", output)[-1]
    missing = sum(int(n) - int(found) for found, n in re.findall(r"(\d+) of (\d+) found", rest))
    return Result([Figure(name, float(micros) / 1e6, "s")], str(missing))


def run(suite: Suite) -> None:
    if not shutil.which("db_bench"):
        suite.report.note = "Skipped: `db_bench` is not on the PATH."
        return
    output = db_bench()
    version = re.findall(r"RocksDB: +version (\S+)", output)[0]
    suite.report.columns = (f"RocksDB {version}", "hbase_fdw")
    if "Assertions are enabled" in output:
        suite.report.note = "This `db_bench` was built with assertions, which slow it down."

    data = WORK / "pairs.tsv"
    OURS.sql(
        "CREATE FOREIGN TABLE pairs (rowkey bytea, value bytea) SERVER hbase",
        f"COPY ({PAIRS}) TO '{data}'",
    )
    load = Statement("fill", f"COPY pairs FROM '{data}'", f"SELECT {SIZE} - count(*) FROM pairs")
    filled = load.measure_on(OURS)
    ours = Result([Figure("fill", filled.figures[0].value / SIZE, "s")], OURS.sql(load.totals))
    suite.record("fill", result(output, "filluniquerandom", "fill"), ours)

    OURS.tidy("pairs")
    create_probes("ours.pairs", data, SIZE)
    for benchmark, lookup in READS.items():
        (timed,) = lookup.measure([OURS])
        missing = OURS.sql(
            f"SELECT count(*) FROM probes probe WHERE NOT EXISTS (SELECT {lookup.query})"
        )
        suite.record(
            lookup.name, result(output, benchmark, lookup.name), Result(timed.figures, missing)
        )
