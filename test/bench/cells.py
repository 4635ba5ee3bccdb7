"""Workloads on HBase's data model, each beside what one would write for a heap table.

They make tables of their own, of a size that follows that of the call records.
"""

from dataclasses import dataclass

from measure import TIMED_RUNS, Figure, Result, Table, Workload, median_time, sql, wal_position


def is_heap(table: Table) -> bool:
    return table.relation == "calls"


def drop(table: Table, name: str) -> None:
    sql(f"DROP {'' if is_heap(table) else 'FOREIGN'} TABLE {name}")


def repeat(statement: str, count: int, run: int = 0) -> str:
    """A server-side loop, in which i is a number that no other run has."""
    return f"""DO $$ DECLARE n bigint; BEGIN
                   FOR i IN {run * count}..{(run + 1) * count - 1} LOOP
                       {statement};
                       IF i % 10 = 9 THEN COMMIT; END IF;
                   END LOOP;
               END $$"""


def time_each(statement: str, count: int) -> float:
    return median_time([repeat(statement, count, run) for run in range(1 + TIMED_RUNS)]) / count


def create_counters(table: Table, rows: int) -> None:
    columns = "rowkey bytea PRIMARY KEY, hits bigint, note bytea"
    fill = f"""INSERT INTO counters
               SELECT int8send(i), i, int8send(-i) FROM generate_series(0, {rows - 1}) i"""
    if is_heap(table):
        sql(f"CREATE TABLE counters ({columns})", fill, "VACUUM ANALYZE counters")
    else:
        sql(f"CREATE FOREIGN TABLE counters ({columns}) SERVER hbase", fill)


@dataclass(frozen=True)
class CellCall(Workload):
    """One call on a random {key} of a table with a tenth as many rows as the calls."""

    on_heap: str
    on_hbase: str

    def measure(self, table: Table) -> Result:
        rows = table.rows // 10
        statement = self.on_heap if is_heap(table) else self.on_hbase
        create_counters(table, rows)
        seconds = time_each(statement.format(key=f"int8send(i * 7919::int8 % {rows})"), rows // 50)
        answer = sql("SELECT count(*), sum(hits), sum(length(note)) FROM counters")
        drop(table, "counters")
        return Result([self.took(seconds)], answer)


@dataclass(frozen=True)
class HotCounter(Workload):
    """Reading a counter before and after it was raised, once for every ten calls."""

    def measure(self, table: Table) -> Result:
        where = "WHERE rowkey = int8send(0)"
        read = f"SELECT hits INTO n FROM counters {where}"
        write = "n := hbase.increment('counters', int8send(0), 'cf:hits')"
        if is_heap(table):
            write = f"UPDATE counters SET hits = hits + 1 {where}"

        create_counters(table, 1000)
        fresh = time_each(read, 10_000)
        sql(repeat(write, table.rows // 10))
        figures = [Figure(f"{self.name}: before", fresh, "s"), self.took(time_each(read, 10_000))]
        answer = sql(f"SELECT hits FROM counters {where}")
        drop(table, "counters")
        return Result(figures, answer)


@dataclass(frozen=True)
class WideRow(Workload):
    """Three qualifiers of a row that has one for every ten calls. The heap has a row for each."""

    def measure(self, table: Table) -> Result:
        width = table.rows // 10
        members = f"(SELECT 'q' || i, i::text FROM generate_series(0, {width - 1}) i) m (q, v)"
        names = [f"q' || (i * 7919::int8 + {offset}) % {width}" for offset in (0, 1009, 2003)]
        if is_heap(table):
            sql(
                """CREATE TABLE wide (
                       rowkey bytea, q text COLLATE "C", v text, PRIMARY KEY (rowkey, q))""",
                f"INSERT INTO wide SELECT 'row', q, v FROM {members}",
                "VACUUM ANALYZE wide",
            )
            wanted = ", ".join(f"'{name}" for name in names)
            read = f"sum(length(v)) FROM wide WHERE rowkey = 'row' AND q = ANY (ARRAY[{wanted}])"
        else:
            sql(
                """CREATE FOREIGN TABLE wide (rowkey bytea, cf jsonb OPTIONS (qualifier '*'))
                   SERVER hbase""",
                f"INSERT INTO wide SELECT 'row', jsonb_object_agg(q, v) FROM {members}",
            )
            wanted = ", ".join(f"'cf:{name}" for name in names)
            read = f"sum(length(value)) FROM hbase.get('wide', 'row', ARRAY[{wanted}])"

        seconds = time_each(f"PERFORM {read}", 5_000)
        answer = sql(f"SELECT sum((SELECT {read})) FROM generate_series(1, 100) i")
        drop(table, "wide")
        return Result([self.took(seconds)], answer)


@dataclass(frozen=True)
class LargeValues(Workload):
    """WAL for each megabyte of 200 kB values, inserted singly under random keys.

    Flushes, compactions and a closing major compaction count, as does the heap's vacuum.
    """

    def measure(self, table: Table) -> Result:
        count = max(table.rows // 10_000, 20)
        columns = "id int PRIMARY KEY, body bytea"
        create = f"CREATE FOREIGN TABLE files ({columns}) SERVER hbase OPTIONS (is_mob 'true')"
        finish = "SELECT hbase.flush('files'), hbase.major_compact('files')"
        if is_heap(table):
            create, finish = f"CREATE TABLE files ({columns})", "VACUUM files"
        sql(create)

        start = wal_position()
        sql(
            repeat(
                """INSERT INTO files
                   SELECT hashint4(i), string_agg(sha512(int4send(i * 4000 + j)), '')
                   FROM generate_series(1, 3200) j""",
                count,
            ),
            finish,
        )
        written = wal_position() - start
        answer = sql("SELECT count(*), sum(hashtext(md5(body))) FROM files")
        drop(table, "files")
        return Result([Figure(self.name, written * 2**20 / (count * 204_800), "B")], answer)


CELL_WORKLOADS: list[Workload] = [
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
