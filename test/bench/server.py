"""The server that test/bench.sh started, and the two sides that are compared on it.

Each side has a schema, so that one statement serves both tables.
"""

import io
import os
import re
import subprocess
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

PSQL = ["psql", "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1"]
PGBENCH = ["pgbench", "--no-vacuum", "--protocol=prepared"]

# Runs a statement that returns few rows, and returns its seconds.
Timer = Callable[[str], float]


def run(command: list[str], script: str = "", env: dict[str, str] | None = None) -> bytes:
    return subprocess.check_output(command, input=script.encode(), env=env)


def sql(*statements: str) -> str:
    """Run statements in one session, and return what they print."""
    return run(PSQL, ";\n".join(statements)).decode().strip()


def shell(command: str) -> None:
    """Run a command that may use the functions that test/bench.sh exports."""
    run(["bash", "-euc", command])


def restart(settings: dict[str, str] | None = None) -> None:
    """Restart with the settings of test/bench.sh, and these on top."""
    changes = [f"ALTER SYSTEM SET {name} = '{value}'" for name, value in (settings or {}).items()]
    sql("ALTER SYSTEM RESET ALL", *changes)
    shell("as_server_user pg_ctl restart --silent --timeout=600 -D data -l server.log")


def settle() -> None:
    """Wait for background work, so that one side's is not charged to the other."""
    busy = """SELECT FROM hbase.stat_progress UNION ALL
              SELECT FROM pg_stat_activity WHERE backend_type = 'autovacuum worker'"""
    while sql(f"SELECT EXISTS ({busy})") == "t":
        time.sleep(0.1)


def evict(files: list[Path]) -> None:
    """Drop them from the kernel's cache."""
    for path in files:
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def kept_evicted(files: list[Path]) -> Iterator[None]:
    """Make it as if the kernel had no memory to spare for them."""
    done = threading.Event()

    def repeat() -> None:
        while not done.wait(0.02):
            evict(files)

    with ThreadPoolExecutor() as pool:
        evicting = pool.submit(repeat)
        try:
            yield
        finally:
            done.set()
        evicting.result()


def wal_position() -> int:
    return int(sql("SELECT pg_current_wal_insert_lsn() - '0/0'"))


def times_in(output: str) -> list[float]:
    """The seconds that psql's \\timing reported."""
    return [float(ms) / 1000 for ms in re.findall(r"^Time: ([\d.]+) ms", output, re.MULTILINE)]


@dataclass(frozen=True)
class Side:
    schema: str
    is_heap: bool = False

    @property
    def env(self) -> dict[str, str]:
        options = f"-c search_path={self.schema},public -c client_min_messages=warning"
        return os.environ | {"PGOPTIONS": options}

    def run(self, command: list[str], script: str = "") -> bytes:
        return run(command, script, self.env)

    def sql(self, *statements: str) -> str:
        return self.run(PSQL, ";\n".join(statements)).decode().strip()

    def digest(self, query: str) -> str:
        """Sum up a query's rows, in whatever order they come."""
        return str(sum(map(zlib.crc32, io.BytesIO(self.run(PSQL, f"COPY ({query}) TO STDOUT")))))

    def pgbench(self, options: list[str], script: str = "") -> float:
        """The seconds for each transaction, of all clients together."""
        command = [*PGBENCH, *options]
        done = subprocess.run(command, input=script, capture_output=True, text=True, env=self.env)
        if done.returncode != 0:
            sys.stderr.write(done.stderr)
            done.check_returncode()
        (tps,) = re.findall(r"^tps = ([\d.]+)", done.stdout, re.MULTILINE)
        return 1 / float(tps)

    @contextmanager
    def session(self) -> Iterator[Timer]:
        """A connection that stays open while the other side has its turn."""
        pipe = subprocess.PIPE
        with subprocess.Popen(PSQL, stdin=pipe, stdout=pipe, text=True, env=self.env) as psql:

            def timer(statement: str) -> float:
                assert psql.stdin and psql.stdout
                print(f"\\timing on\n{statement};\n\\echo done", file=psql.stdin, flush=True)
                output = ""
                for line in psql.stdout:
                    if line == "done\n":
                        return times_in(output)[0]
                    output += line
                raise subprocess.CalledProcessError(psql.wait(), PSQL)

            yield timer

    def storage(self, table: str) -> str:
        """The relation that has a table's pages."""
        return f"{self.schema}.{table}{'' if self.is_heap else '_store'}"

    def files(self) -> list[Path]:
        """Those of all its tables and indexes."""
        paths = sql(f"""
            SELECT current_setting('data_directory') || '/' || pg_relation_filepath(oid)
            FROM pg_class
            WHERE relnamespace = '{self.schema}'::regnamespace AND relkind IN ('r', 'i')""")
        firsts = [Path(path) for path in paths.splitlines()]
        return firsts + [rest for path in firsts for rest in path.parent.glob(f"{path.name}[._]*")]

    def size(self, table: str) -> int:
        """The bytes on disk, with indexes."""
        return int(sql(f"SELECT pg_total_relation_size('{self.storage(table)}')"))

    def drop(self, table: str) -> None:
        self.sql(f"DROP {'' if self.is_heap else 'FOREIGN'} TABLE {table}")

    def tidy(self, table: str) -> None:
        """What follows a load, outside the timing. Our table is left as it is."""
        if self.is_heap:
            self.sql(f"VACUUM ANALYZE {table}")
        settle()

    def prewarm(self, table: str) -> None:
        storage = f"'{self.storage(table)}'::regclass"
        sql(
            f"SELECT pg_prewarm({storage})",
            f"SELECT pg_prewarm(indexrelid) FROM pg_index WHERE indrelid = {storage}",
        )


HEAP = Side("heap", is_heap=True)
OURS = Side("ours")
SIDES = [HEAP, OURS]
