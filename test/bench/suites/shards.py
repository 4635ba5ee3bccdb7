"""Four shards

A tenth of the calls, by ranges of phones, in four databases that postgres_fdw reaches over
the server's socket. The first line is what the round trips alone cost.
"""

from measure import Query
from records import COLUMNS, create_calls
from server import SIDES, shell, sql
from suite import HERE, ROWS, SANDBOX, Suite, use_database

SHARDS = [f"shard{number}" for number in range(1, 5)]
WORKLOADS = [
    Query("the first row of each shard", "SELECT phone FROM first_rows"),
    Query("max over four shards", "SELECT max(seconds) FROM calls", target=20),
    Query(
        "top 10 over four shards",
        "SELECT cents FROM calls ORDER BY cents DESC LIMIT 10",
        target=20,
    ),
]


def load_shards() -> list[str]:
    """Returns the phones at which the shards meet."""
    data = SANDBOX / "shards.tsv"
    shell(f"python3 '{HERE}/calls.py' {ROWS // 10} >'{data}'")
    with data.open() as lines:
        phones = sorted({line.partition("\t")[0] for line in lines})
    splits = [phones[len(phones) * i // len(SHARDS)] for i in range(1, len(SHARDS))]
    for shard, low, high in zip(SHARDS, ["", *splits], [*splits, "~"], strict=True):
        use_database(shard, template="empty")
        for side in SIDES:
            create_calls(side)
            side.sql(f"COPY calls FROM '{data}' WHERE phone >= '{low}' AND phone < '{high}'")
            side.tidy("calls")
    return splits


def run(suite: Suite) -> None:
    splits = load_shards()
    use_database("coordinator", template="empty")
    host, port = sql("SHOW unix_socket_directories", "SHOW port").splitlines()
    sql("CREATE EXTENSION postgres_fdw")
    for shard in SHARDS:
        sql(
            f"""CREATE SERVER {shard} FOREIGN DATA WRAPPER postgres_fdw
                OPTIONS (host '{host}', port '{port}', dbname '{shard}')""",
            f"CREATE USER MAPPING FOR CURRENT_USER SERVER {shard}",
        )
    firsts = [f"(SELECT phone FROM calls_{shard} ORDER BY phone LIMIT 1)" for shard in SHARDS]
    for side in SIDES:
        side.sql(
            f"CREATE TABLE calls ({COLUMNS}) PARTITION BY RANGE (phone)",
            f"SELECT hbase.attach_shards('calls', ARRAY{SHARDS}, ARRAY{splits})",
            f"CREATE VIEW first_rows AS {' UNION ALL '.join(firsts)}",
        )
    suite.compare(*WORKLOADS)
    use_database("postgres")
    sql(*(f"DROP DATABASE {name} WITH (FORCE)" for name in ["coordinator", *SHARDS]))
