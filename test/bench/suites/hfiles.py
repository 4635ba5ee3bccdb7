"""Loading HFiles, against COPY of the same cells into the same table"""

import struct
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from measure import Statement
from records import COLUMNS, TOTALS
from report import Result
from server import OURS
from suite import HERE, SANDBOX, Suite, calls_file, use_database

sys.path.append(str(HERE.parent / "lib"))
from hfile import Cell, Format, write

# Python takes long to write the files.
MOST_ROWS = 300_000


@dataclass(frozen=True, order=True)
class Call:
    key: bytes
    millis: int
    line: str

    @staticmethod
    def parse(line: str) -> "Call":
        phone, started, _ = line.split("\t", 2)
        millis = round(datetime.fromisoformat(started).timestamp() * 1000)
        return Call(phone.encode() + struct.pack(">xq", millis), millis, line)

    def cells(self) -> Iterator[Cell]:
        _, _, callee, seconds, tower, kind, cents = self.line.rstrip().split("\t")
        values = {
            b"callee": callee.encode(),
            b"cents": struct.pack(">q", int(cents)),
            b"kind": kind.encode(),
            b"seconds": struct.pack(">i", int(seconds)),
            b"tower": struct.pack(">i", int(tower)),
        }
        return (Cell(self.key, name, self.millis, value) for name, value in values.items())


def run(suite: Suite) -> None:
    with calls_file().open() as lines:
        calls = sorted(map(Call.parse, islice(lines, MOST_ROWS)))
    text, hfile = SANDBOX / "hfiles.tsv", SANDBOX / "calls.hfile"
    text.write_text("".join(call.line for call in calls))
    cells = (cell for call in calls for cell in call.cells())
    write(hfile, cells, Format(family=b"cf", sort=False))

    suite.report.columns = ("COPY", "load_hfiles")
    suite.report.note = f"{len(calls):,} call records, both in the order of the HFile."
    use_database("scratch", template="empty")
    results = []
    for load in f"COPY calls FROM '{text}'", f"SELECT hbase.load_hfiles('calls', '{hfile}')":
        options = "OPTIONS (rowkey 'phone, started desc')"
        OURS.sql(f"CREATE FOREIGN TABLE calls ({COLUMNS}) SERVER hbase {options}")
        figures = Statement("load", load, TOTALS, target=1).measure_on(OURS).figures
        results.append(Result(figures, OURS.sql(TOTALS)))
        OURS.drop("calls")
    suite.record("load", *results)
