"""The HBase shell

Its commands on a table that its create made, beside SQL on a heap table with a row for each cell.
"""

from dataclasses import dataclass

from measure import LOOP_ROUNDS, take_turns, warm_median
from report import Result
from server import SIDES, Side
from suite import ROWS, Suite, Workload

SIZE = ROWS // 20
PUTS = max(SIZE // 50, 10)
KEY = "to_char({}, 'FM0000000')"


def create(side: Side) -> None:
    rows = f"(SELECT {KEY.format('i')}::bytea, i::text FROM generate_series(1, {SIZE}) i) r (k, v)"
    if side.is_heap:
        side.sql(
            """CREATE TABLE cells (rowkey bytea, col text COLLATE "C", ts int8, value bytea,
                                   PRIMARY KEY (rowkey, col))""",
            f"INSERT INTO cells SELECT k, 'f:q', 1798761600000, v::bytea FROM {rows}",
        )
    else:
        side.sql(
            "SELECT hbase.shell(format($$create '%s:cells', 'f'$$, current_schema))",
            f"INSERT INTO cells SELECT k, jsonb_build_object('q', v) FROM {rows}",
        )
    side.tidy("cells")


@dataclass(frozen=True)
class Read(Workload):
    """A command, in which %s is the table, and a query for the same lines."""

    command: str
    query: str
    # The header and the row count.
    other_lines: int = 2

    def measure(self, sides: list[Side]) -> list[Result]:
        script = f"format($${self.command}$$, current_schema || ':cells')"
        reads = [
            f"SELECT count(line) FROM ({self.query}) lines (line)"
            if side.is_heap
            else f"SELECT count(*) - {self.other_lines} FROM hbase.shell({script})"
            for side in sides
        ]
        rounds = take_turns(sides, [[read] * LOOP_ROUNDS for read in reads])
        return [
            Result([self.took(warm_median(times))], side.sql(read))
            for side, times, read in zip(sides, rounds, reads, strict=True)
        ]


@dataclass(frozen=True)
class Puts(Workload):
    """One put of a script. Half of the keys are new, and they come in no order."""

    def prepare(self, side: Side) -> list[str]:
        line = "put '%2$s:cells', '%1$s', 'f:q', 'new'"
        run = "PERFORM hbase.shell({})"
        if side.is_heap:
            line = """INSERT INTO cells VALUES ('%s', 'f:q', 0, 'new')
                      ON CONFLICT (rowkey, col) DO UPDATE SET ts = 0, value = excluded.value;"""
            run = "EXECUTE {}"
        key = KEY.format(f"i * 7919::int8 % {2 * SIZE}")
        side.sql(
            f"""CREATE TABLE scripts AS
                SELECT i / {PUTS} AS n,
                       string_agg(format($${line}$$, {key}, current_schema), E'\\n') AS script
                FROM generate_series(0, {PUTS * LOOP_ROUNDS - 1}) i GROUP BY 1"""
        )
        return [
            f"DO $$ BEGIN {run.format(f'(SELECT script FROM scripts WHERE n = {n})')}; END $$"
            for n in range(LOOP_ROUNDS)
        ]

    def measure(self, sides: list[Side]) -> list[Result]:
        rounds = take_turns(sides, [self.prepare(side) for side in sides])
        return [
            Result(
                [self.took(warm_median(times) / PUTS)],
                side.sql("DROP TABLE scripts", "SELECT count(*) FROM cells"),
            )
            for side, times in zip(sides, rounds, strict=True)
        ]


LINES = """SELECT format(' %s column=%s, timestamp=%s, value=%s',
                         encode(rowkey, 'escape'), col, ts, encode(value, 'escape'))
           FROM cells WHERE {} ORDER BY rowkey, col"""

WORKLOADS: list[Workload] = [
    Read("shell: scan", "scan '%s'", LINES.format("true")),
    Read(
        "shell: scan with a PrefixFilter",
        """scan '%s', FILTER => "PrefixFilter('0001')" """,
        LINES.format("rowkey >= '0001' AND rowkey < '0002'"),
    ),
    Read(
        "shell: count",
        "count '%s'",
        """SELECT rowkey FROM (SELECT rowkey, row_number() OVER (ORDER BY rowkey) FROM cells) r
           WHERE row_number % 1000 = 0""",
        other_lines=1,
    ),
    Puts("shell: put, in a script", target=1),
]


def run(suite: Suite) -> None:
    for side in SIDES:
        create(side)
    suite.compare(*WORKLOADS)
    for side in SIDES:
        side.drop("cells")
