"""The kinds of workload, each with its way of being measured.

A workload runs on the table "calls" of the server that libpq's environment names, and
does not know whether that is the heap or ours.
"""

import io
import re
import statistics
import subprocess
import tempfile
import time
import zlib
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from pathlib import Path

PSQL = ["psql", "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1"]
TIMED_RUNS = 3
PROBES = 40_000
FULL_ROWS = 10_000_000
TOTALS = "SELECT count(*), sum(cents), sum(cents * tower), max(started) FROM calls"


@dataclass(frozen=True)
class Table:
    """The table under test: where its pages are, and what it is loaded from."""

    relation: str
    data: str
    rows: int


@dataclass(frozen=True)
class Figure:
    """One line of the report. Less is better; the unit is "s" or "B"."""

    name: str
    value: float
    unit: str
    target: float | None = None


@dataclass(frozen=True)
class Result:
    """The answer must be the same for both tables."""

    figures: list[Figure]
    answer: str = ""


def run(command: list[str], script: str) -> bytes:
    return subprocess.run(command, input=script.encode(), stdout=subprocess.PIPE, check=True).stdout


def sql(*statements: str) -> str:
    """Run statements in one session, and return what they print."""
    return run(PSQL, ";\n".join(statements)).decode().strip()


def digest(query: str) -> str:
    """Sum up a query's rows, in whatever order they come."""
    return str(sum(map(zlib.crc32, io.BytesIO(run(PSQL, f"COPY ({query}) TO STDOUT")))))


def times_in(output: str) -> list[float]:
    """The seconds that psql's \\timing reported."""
    return [float(ms) / 1000 for ms in re.findall(r"^Time: ([\d.]+) ms", output, re.MULTILINE)]


def median_time(statements: list[str]) -> float:
    """Time statements in one session. The first only warms it up."""
    return statistics.median(times_in(sql("\\timing on\n" + statements[0], *statements[1:]))[1:])


def wal_position() -> int:
    return int(sql("SELECT pg_current_wal_insert_lsn() - '0/0'"))


def totals() -> str:
    """Figures that a lost, doubled or misplaced write would change."""
    return sql(TOTALS)


def private_memory(pid: int) -> int:
    """The bytes that a process holds outside shared memory; 0 once it has ended."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return 0
    found = re.search(r"^RssAnon:\s+(\d+) kB", status, re.MULTILINE)
    return int(found[1]) * 1024 if found else 0


@dataclass(frozen=True)
class Workload(ABC):
    name: str
    target: float | None = field(default=None, kw_only=True)

    @abstractmethod
    def measure(self, table: Table) -> Result: ...

    def took(self, seconds: float) -> Figure:
        return Figure(self.name, seconds, "s", self.target)


@dataclass(frozen=True)
class Size(Workload):
    """The table's bytes on disk, with its indexes."""

    def measure(self, table: Table) -> Result:
        size = int(sql(f"SELECT pg_total_relation_size('{table.relation}')"))
        return Result([Figure(self.name, size, "B", self.target)])


@dataclass(frozen=True)
class Query(Workload):
    """A large query, planned each time. The server formats its rows and discards them."""

    query: str

    def measure(self, table: Table) -> Result:
        seconds = median_time([f"COPY ({self.query}) TO '/dev/null'"] * (1 + TIMED_RUNS))
        return Result([self.took(seconds)], digest(self.query))


@dataclass(frozen=True)
class Lookup(Workload):
    """A small query, less its SELECT, in a server-side loop over "probe".

    Each run has keys of its own, so that none repeats the work of the one before.
    """

    query: str

    def measure(self, table: Table) -> Result:
        runs = 1 + TIMED_RUNS
        keys = int(sql("SELECT count(*) FROM probes")) // runs
        sql(f"""
            CREATE OR REPLACE FUNCTION lookups(run int, answer bool) RETURNS SETOF text
            LANGUAGE plpgsql AS $$
            DECLARE
                probe probes;
            BEGIN
                FOR probe IN SELECT * FROM probes WHERE n >= run * {keys} ORDER BY n LIMIT {keys}
                LOOP
                    IF answer THEN
                        RETURN QUERY SELECT probe.n || r::text FROM (SELECT {self.query}) r;
                    ELSE
                        PERFORM {self.query};
                    END IF;
                END LOOP;
            END $$""")
        seconds = median_time([f"SELECT lookups({i}, false)" for i in range(runs)])
        return Result([self.took(seconds / keys)], digest("SELECT * FROM lookups(0, true)"))


@dataclass(frozen=True)
class DumpAndRestore(Workload):
    """An uncompressed archive of the table, restored with its index into a new database."""

    def measure(self, table: Table) -> Result:
        copy = "--dbname=restored"
        sql("CREATE DATABASE restored TEMPLATE template0")
        try:
            run([*PSQL, copy], "CREATE EXTENSION hbase_fdw")
            with tempfile.NamedTemporaryFile() as archive:
                options = ["--format=custom", "--compress=0", "--no-sync", f"--file={archive.name}"]
                start = time.perf_counter()
                run(["pg_dump", *options, "--table=calls", f"--table={table.relation}"], "")
                middle = time.perf_counter()
                run(["pg_restore", "--exit-on-error", copy, archive.name], "")
                end = time.perf_counter()
                size = Path(archive.name).stat().st_size
            answer = run([*PSQL, copy], TOTALS).decode()
        finally:
            sql("DROP DATABASE restored WITH (FORCE)")

        figures = [
            self.took(end - start),
            Figure(f"{self.name}: pg_dump", middle - start, "s"),
            Figure(f"{self.name}: pg_restore", end - middle, "s"),
            Figure(f"{self.name}: archive", size, "B"),
        ]
        return Result(figures, answer)


@dataclass(frozen=True)
class Rekeyed(Workload):
    """Workloads on "rekeyed", a copy of the calls under another key."""

    columns: str
    rowkey: str
    primary_key: str
    workloads: list[Workload]

    def measure(self, table: Table) -> Result:
        fill = "INSERT INTO rekeyed SELECT * FROM calls ORDER BY started"
        if table.relation == "calls":
            kind = "TABLE"
            index = f"ALTER TABLE rekeyed ADD PRIMARY KEY ({self.primary_key})"
            sql(f"CREATE TABLE rekeyed ({self.columns})", fill, index, "VACUUM ANALYZE rekeyed")
        else:
            kind = "FOREIGN TABLE"
            options = f"SERVER hbase OPTIONS (rowkey '{self.rowkey}')"
            sql(f"CREATE FOREIGN TABLE rekeyed ({self.columns}) {options}", fill)
        try:
            results = [workload.measure(table) for workload in self.workloads]
        finally:
            sql(f"DROP {kind} rekeyed")
        figures = [figure for result in results for figure in result.figures]
        return Result(figures, " ".join(result.answer for result in results))


@dataclass(frozen=True)
class Write(Workload):
    statement: str
    wal_target: float | None = field(default=None, kw_only=True)

    def logged(self, size: float) -> Figure:
        return Figure(f"{self.name}: WAL", size, "B", self.wal_target)


@dataclass(frozen=True)
class Transactions(Write):
    """A prepared statement that pgbench repeats from one client; figures are for one.

    :serial counts the transactions, and :n is a random probe with 99 more after it.
    The count is for ten million rows, and shrinks with the table. After a checkpoint, the
    first change to each page logs its image, as it does on a running server.
    """

    count: int
    after_checkpoint: bool = False

    def measure(self, table: Table) -> Result:
        count = max(self.count * min(table.rows, FULL_ROWS) // FULL_ROWS, self.count // 10)
        choices = int(sql("SELECT count(*) - 99 FROM probes"))
        script = f"""
            \\set serial :serial + 1
            \\set n abs(hash(:serial, 1) % {choices})
            {self.statement};"""
        options = ["--no-vacuum", "--protocol=prepared", f"--transactions={count}", "--file=-"]
        if self.after_checkpoint:
            sql("CHECKPOINT")

        start = wal_position()
        output = run(
            ["pgbench", *options, f"--define=serial={count * self.after_checkpoint}"], script
        )
        wal = wal_position() - start
        (tps,) = re.findall(rb"^tps = ([\d.]+)", output, re.MULTILINE)
        return Result([self.took(1 / float(tps)), self.logged(wal / count)], totals())

    def again_after_checkpoint(self) -> "Transactions":
        return replace(self, name=f"{self.name}, after a checkpoint", after_checkpoint=True)


@dataclass(frozen=True)
class Statement(Write):
    """A large write, run once while its backend's memory is sampled."""

    def measure(self, table: Table) -> Result:
        script = f"SELECT pg_backend_pid();\n\\timing on\n{self.statement};\n\\echo :ROW_COUNT"
        command = [*PSQL, f"--set=data={table.data}"]
        peak = 0

        start = wal_position()
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as psql:
            assert psql.stdin and psql.stdout
            psql.stdin.write(script)
            psql.stdin.close()
            backend = int(psql.stdout.readline())
            while psql.poll() is None:
                peak = max(peak, private_memory(backend))
                time.sleep(0.02)
            output = psql.stdout.read()
        if psql.returncode != 0:
            raise subprocess.CalledProcessError(psql.returncode, command)

        figures = [
            self.took(times_in(output)[0]),
            self.logged(wal_position() - start),
            Figure(f"{self.name}: peak private memory", peak, "B"),
        ]
        return Result(figures, f"{output.split()[-1]} rows, then {totals()}")
