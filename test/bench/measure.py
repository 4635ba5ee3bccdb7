"""The kinds of workload, each with its way of being measured.

Wherever it can be, the work is cut into rounds in which the sides take turns, so that a
slow spell of the machine falls on both.
"""

import re
import statistics
import subprocess
import time
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from report import Figure, Result
from server import PSQL, Side, Timer, settle, times_in, wal_position
from suite import PROBES, Workload

QUERY_ROUNDS = 3
QUERY_TURN_SECONDS = 0.05
LOOP_ROUNDS = 40
WARM_UP_ROUNDS = 10


@contextmanager
def sessions(sides: list[Side]) -> Iterator[list[Timer]]:
    with ExitStack() as stack:
        yield [stack.enter_context(side.session()) for side in sides]


def take_turns(sides: list[Side], statements: list[list[str]]) -> list[list[float]]:
    """Time each side's statements in a session of its own, one of each side at a time."""
    with sessions(sides) as timers:
        rounds = [
            [timer(statement) for timer, statement in zip(timers, turn, strict=True)]
            for turn in zip(*statements, strict=True)
        ]
    return [list(times) for times in zip(*rounds, strict=True)]


def warm_median(times: list[float]) -> float:
    return statistics.median(times[WARM_UP_ROUNDS:])


def process_file(pid: int, name: str) -> str:
    """Empty once the process has ended."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except OSError:
        return ""


def process_status(pid: int, name: str) -> int:
    found = re.search(rf"^{name}:\s+(\d+)", process_file(pid, "status"), re.MULTILINE)
    return int(found[1]) if found else 0


def private_memory(backend: int) -> int:
    """The bytes that a backend and its parallel workers hold outside shared memory."""
    postmaster = process_status(backend, "PPid")
    siblings = map(int, process_file(postmaster, f"task/{postmaster}/children").split())
    title = f"parallel worker for PID {backend} "
    workers = [pid for pid in siblings if title in process_file(pid, "cmdline")]
    return sum(process_status(pid, "RssAnon") for pid in [backend, *workers]) * 1024


@dataclass(frozen=True)
class OneByOne(Workload):
    """Work that cannot be cut into rounds. Each side does all of it in turn."""

    @abstractmethod
    def measure_on(self, side: Side) -> Result: ...

    def measure(self, sides: list[Side]) -> list[Result]:
        results = []
        for side in sides:
            settle()
            results.append(self.measure_on(side))
        return results


@dataclass(frozen=True)
class Size(OneByOne):
    table: str

    def measure_on(self, side: Side) -> Result:
        return Result([Figure(self.name, side.size(self.table), "B", self.target)])


@dataclass(frozen=True)
class Read(Workload):
    query: str
    with_first_run: bool = field(default=False, kw_only=True)

    def figures(self, first: float, usual: float) -> list[Figure]:
        first_run = Figure(f"{self.name}: first run", first, "s", self.target)
        return [self.took(usual), first_run] if self.with_first_run else [self.took(usual)]


@dataclass(frozen=True)
class Query(Read):
    """A large query, planned each time. The server formats its rows and discards them."""

    @property
    def statement(self) -> str:
        return f"COPY ({self.query}) TO '/dev/null'"

    def turn(self, timer: Timer) -> list[float]:
        times: list[float] = []
        while sum(times) < QUERY_TURN_SECONDS:
            times.append(timer(self.statement))
        return times

    def measure(self, sides: list[Side]) -> list[Result]:
        with sessions(sides) as timers:
            firsts = [timer(self.statement) for timer in timers]
            times: list[list[float]] = [[] for _ in sides]
            for _ in range(QUERY_ROUNDS):
                for timer, own in zip(timers, times, strict=True):
                    own += self.turn(timer)
        return [
            Result(self.figures(first, statistics.median(own)), side.digest(self.query))
            for side, first, own in zip(sides, firsts, times, strict=True)
        ]


@dataclass(frozen=True)
class Lookup(Read):
    """A small query, less its SELECT, in a server-side loop over "probe".

    Each round has keys of its own, so that none repeats the work of the one before.
    """

    keys: int = field(default=PROBES // LOOP_ROUNDS, kw_only=True)
    prepared: bool = field(default=True, kw_only=True)

    def step(self) -> str:
        if self.prepared:
            return f"PERFORM {self.query}"
        fields = re.findall(r"probe\.\w+", self.query)
        query = re.sub(r"probe\.\w+", lambda found: f"${fields.index(found[0]) + 1}", self.query)
        return f"EXECUTE $query$SELECT {query}$query$ USING {', '.join(fields)}"

    def define(self, side: Side) -> None:
        side.sql(f"""
            CREATE OR REPLACE FUNCTION lookups(start int, keys int, answer bool)
            RETURNS SETOF text LANGUAGE plpgsql AS $$
            DECLARE
                probe probes;
            BEGIN
                FOR probe IN SELECT * FROM probes WHERE n >= start ORDER BY n LIMIT keys
                LOOP
                    IF answer THEN
                        RETURN QUERY SELECT probe.n || r::text FROM (SELECT {self.query}) r;
                    ELSE
                        {self.step()};
                    END IF;
                END LOOP;
            END $$""")

    def loop(self, number: int) -> str:
        return f"SELECT lookups({number * self.keys}, {self.keys}, false)"

    def answer(self, side: Side, rounds: int = WARM_UP_ROUNDS) -> str:
        return side.digest(f"SELECT * FROM lookups(0, {rounds * self.keys}, true)")

    def measure(self, sides: list[Side]) -> list[Result]:
        for side in sides:
            self.define(side)
        times = take_turns(sides, [[self.loop(i) for i in range(LOOP_ROUNDS)]] * len(sides))
        return [
            Result(
                self.figures(own[0] / self.keys, warm_median(own) / self.keys), self.answer(side)
            )
            for side, own in zip(sides, times, strict=True)
        ]


@dataclass(frozen=True)
class Write(Workload):
    """Afterwards, the query "totals" must give the same on both sides."""

    statement: str
    totals: str
    wal_target: float | None = field(default=None, kw_only=True)

    def logged(self, size: float) -> Figure:
        return Figure(f"{self.name}: WAL", size, "B", self.wal_target)


@dataclass(frozen=True)
class Statement(Write, OneByOne):
    """A large write, run once while its backend's memory is sampled."""

    def measure_on(self, side: Side) -> Result:
        script = f"SELECT pg_backend_pid();\n\\timing on\n{self.statement};\n\\echo :ROW_COUNT"
        peak = 0

        start = wal_position()
        with subprocess.Popen(
            PSQL, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=side.env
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
            raise subprocess.CalledProcessError(psql.returncode, PSQL)

        figures = [
            self.took(times_in(output)[0]),
            self.logged(wal_position() - start),
            Figure(f"{self.name}: peak private memory", peak, "B"),
        ]
        return Result(figures, f"{output.split()[-1]} rows, then {side.sql(self.totals)}")
