"""Cells

HBase's data model, beside what one would write for a heap table.
"""

from dataclasses import dataclass

from measure import LOOP_ROUNDS, OneByOne, take_turns, warm_median
from report import Figure, Result
from server import Side, wal_position
from suite import ROWS, Suite, Workload

SIZE = ROWS // 10


def repeat(statement: str, count: int, run: int = 0) -> str:
    """A server-side loop, in which i is a number that no other run has."""
    return f"""DO $$ DECLARE n bigint; BEGIN
                   FOR i IN {run * count}..{(run + 1) * count - 1} LOOP
                       {statement};
                       IF i % 10 = 9 THEN COMMIT; END IF;
                   END LOOP;
               END $$"""


def time_each(sides: list[Side], statements: list[str], count: int) -> list[float]:
    """The seconds for each side's statement, which a round repeats count times."""
    loops = [[repeat(each, count, run) for run in range(LOOP_ROUNDS)] for each in statements]
    return [warm_median(times) / count for times in take_turns(sides, loops)]


def create_counters(side: Side, rows: int) -> None:
    columns = "rowkey bytea PRIMARY KEY, hits bigint, note bytea"
    fill = f"""INSERT INTO counters
               SELECT int8send(i), i, int8send(-i) FROM generate_series(0, {rows - 1}) i"""
    if side.is_heap:
        side.sql(f"CREATE TABLE counters ({columns})", fill)
    else:
        side.sql(f"CREATE FOREIGN TABLE counters ({columns}) SERVER hbase", fill)
    side.tidy("counters")


def finish(side: Side, table: str, figures: list[Figure], query: str) -> Result:
    result = Result(figures, side.sql(query))
    side.drop(table)
    return result


@dataclass(frozen=True)
class CellCall(Workload):
    """One call on a random {key} of a table with a tenth as many rows as the calls."""

    on_heap: str
    on_hbase: str

    def measure(self, sides: list[Side]) -> list[Result]:
        key = f"int8send(i * 7919::int8 % {SIZE})"
        for side in sides:
            create_counters(side, SIZE)
        calls = [(self.on_heap if s.is_heap else self.on_hbase).format(key=key) for s in sides]
        times = time_each(sides, calls, max(SIZE // 500, 10))
        totals = "SELECT count(*), sum(hits), sum(length(note)) FROM counters"
        return [
            finish(side, "counters", [self.took(seconds)], totals)
            for side, seconds in zip(sides, times, strict=True)
        ]


@dataclass(frozen=True)
class HotCounter(Workload):
    """Reading a counter before and after it was raised, once for every ten calls."""

    def measure(self, sides: list[Side]) -> list[Result]:
        where = "WHERE rowkey = int8send(0)"
        reads = [f"SELECT hits INTO n FROM counters {where}"] * len(sides)
        update = f"UPDATE counters SET hits = hits + 1 {where}"
        increment = "n := hbase.increment('counters', int8send(0), 'cf:hits')"

        for side in sides:
            create_counters(side, 1000)
        fresh = [Figure(f"{self.name}: before", t, "s") for t in time_each(sides, reads, 2000)]
        for side in sides:
            side.sql(repeat(update if side.is_heap else increment, SIZE))
        times = time_each(sides, reads, 2000)
        return [
            finish(
                side, "counters", [before, self.took(after)], f"SELECT hits FROM counters {where}"
            )
            for side, before, after in zip(sides, fresh, times, strict=True)
        ]


@dataclass(frozen=True)
class WideRow(Workload):
    """Three qualifiers of a row that has one for every ten calls. The heap has a row for each."""

    def create(self, side: Side) -> str:
        """Make the table, and return the query less its SELECT."""
        members = f"(SELECT 'q' || i, i::text FROM generate_series(0, {SIZE - 1}) i) m (q, v)"
        names = [f"q' || (i * 7919::int8 + {offset}) % {SIZE}" for offset in (0, 1009, 2003)]
        if side.is_heap:
            side.sql(
                """CREATE TABLE wide (
                       rowkey bytea, q text COLLATE "C", v text, PRIMARY KEY (rowkey, q))""",
                f"INSERT INTO wide SELECT 'row', q, v FROM {members}",
                "VACUUM ANALYZE wide",
            )
            wanted = ", ".join(f"'{name}" for name in names)
            return f"sum(length(v)) FROM wide WHERE rowkey = 'row' AND q = ANY (ARRAY[{wanted}])"
        side.sql(
            """CREATE FOREIGN TABLE wide (rowkey bytea, cf jsonb OPTIONS (qualifier '*'))
               SERVER hbase""",
            f"INSERT INTO wide SELECT 'row', jsonb_object_agg(q, v) FROM {members}",
        )
        wanted = ", ".join(f"'cf:{name}" for name in names)
        return f"sum(length(value)) FROM hbase.get('wide', 'row', ARRAY[{wanted}])"

    def measure(self, sides: list[Side]) -> list[Result]:
        reads = [self.create(side) for side in sides]
        times = time_each(sides, [f"PERFORM {read}" for read in reads], 1000)
        totals = "SELECT sum((SELECT {})) FROM generate_series(1, 100) i"
        return [
            finish(side, "wide", [self.took(seconds)], totals.format(read))
            for side, seconds, read in zip(sides, times, reads, strict=True)
        ]


@dataclass(frozen=True)
class LargeValues(OneByOne):
    """WAL for each megabyte of 200 kB values, inserted singly under random keys.

    Flushes, compactions and a closing major compaction count, as does the heap's vacuum.
    """

    def measure_on(self, side: Side) -> Result:
        count = max(ROWS // 10_000, 20)
        columns = "id int PRIMARY KEY, body bytea"
        create = f"CREATE FOREIGN TABLE files ({columns}) SERVER hbase OPTIONS (is_mob 'true')"
        end = "SELECT hbase.flush('files'), hbase.major_compact('files')"
        if side.is_heap:
            create, end = f"CREATE TABLE files ({columns})", "VACUUM files"
        side.sql(create)

        start = wal_position()
        side.sql(
            repeat(
                """INSERT INTO files
                   SELECT hashint4(i), string_agg(sha512(int4send(i * 4000 + j)), '')
                   FROM generate_series(1, 3200) j""",
                count,
            ),
            end,
        )
        written = wal_position() - start
        answer = side.sql("SELECT count(*), sum(hashtext(md5(body))) FROM files")
        side.drop("files")
        return Result([Figure(self.name, written * 2**20 / (count * 204_800), "B")], answer)


WORKLOADS: list[Workload] = [
    CellCall(
        "hbase.get",
        "PERFORM hits, note FROM counters WHERE rowkey = {key}",
        "PERFORM hbase.get('counters', {key})",
        target=1,
    ),
    CellCall(
        "hbase.put",
        """INSERT INTO counters (rowkey, note) VALUES ({key}, 'new')
           ON CONFLICT (rowkey) DO UPDATE SET note = excluded.note""",
        "PERFORM hbase.put('counters', {key}, 'cf:note', 'new')",
        target=1,
    ),
    CellCall(
        "hbase.increment",
        "UPDATE counters SET hits = hits + 1 WHERE rowkey = {key} RETURNING hits INTO n",
        "n := hbase.increment('counters', {key}, 'cf:hits')",
        target=1,
    ),
    HotCounter("read a hot counter"),
    WideRow("three qualifiers of a wide row"),
    LargeValues("large values: WAL per MB stored"),
]


def run(suite: Suite) -> None:
    suite.compare(*WORKLOADS)
