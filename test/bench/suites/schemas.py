"""Other schemas

Sensor readings and sparse profiles, each with a fifth as many rows as the calls. Sums of
floats depend on the order of the rows, so they are cut to the precision of a real.
"""

from generated import load_table
from measure import Lookup, Query, Read
from suite import ROWS, Suite, create_probes

SIZE = max(ROWS // 5, 1000)
SENSOR = "FROM readings WHERE sensor = probe.sensor"
DAY = "taken > probe.taken - interval '1 day' AND taken <= probe.taken"

WORKLOADS: dict[str, list[Read]] = {
    "readings": [
        Query(
            "readings: min, max, avg of floats",
            "SELECT min(temperature), max(humidity), avg(kwh)::real FROM readings",
            target=1,
        ),
        Query("readings: sum of money", "SELECT sum(cost) FROM readings", target=1),
        Query(
            "readings: bill by sensor",
            "SELECT sensor, sum(kwh)::real, sum(cost) FROM readings GROUP BY sensor",
            target=1,
        ),
        Query(
            "readings: hourly mean",
            "SELECT date_trunc('hour', taken), avg(temperature)::real FROM readings GROUP BY 1",
            target=1,
        ),
        Query(
            "readings: over a threshold",
            "SELECT * FROM readings WHERE temperature > 26 AND cost > 10",
            target=1,
        ),
        Lookup("readings: one by key", f"* {SENSOR} AND taken = probe.taken", target=1),
        Lookup("readings: a sensor's latest", f"* {SENSOR} ORDER BY taken DESC LIMIT 1", target=1),
        Lookup(
            "readings: a sensor's day",
            f"avg(temperature)::real, sum(cost) {SENSOR} AND {DAY}",
            keys=250,
            target=1,
        ),
    ],
    "profiles": [
        Query("profiles: count of a sparse column", "SELECT count(phone) FROM profiles", target=1),
        Query(
            "profiles: by country",
            "SELECT country, count(*), avg(logins) FROM profiles GROUP BY country",
            target=1,
        ),
        Query(
            "profiles: a segment",
            "SELECT id, email, balance FROM profiles WHERE plan = 'pro' AND verified",
            target=1,
        ),
        Query(
            "profiles: search by pattern",
            "SELECT * FROM profiles WHERE email LIKE 'abc%'",
            target=1,
        ),
        Query("profiles: every row", "SELECT * FROM profiles", target=1),
        Lookup("profiles: one by key", "* FROM profiles WHERE id = probe.id", target=1),
        Lookup(
            "profiles: two columns by key",
            "email, plan FROM profiles WHERE id = probe.id",
            target=1,
        ),
        Lookup(
            "profiles: page of 20",
            "* FROM profiles WHERE id > probe.id ORDER BY id LIMIT 20",
            keys=250,
            target=1,
        ),
    ],
}


def run(suite: Suite) -> None:
    for table, workloads in WORKLOADS.items():
        if any(suite.wants(workload.name) for workload in workloads):
            create_probes(f"heap.{table}", load_table(suite, table, SIZE), SIZE)
            suite.compare(*workloads)
