-- Sensor readings, empty, for each side, and a view of :rows rows to fill them with.
CREATE TABLE heap.readings (
    sensor int, taken timestamptz, temperature float8, humidity real, kwh float8,
    cost numeric(12, 2), PRIMARY KEY (sensor, taken)
);
CREATE FOREIGN TABLE ours.readings (
    sensor int, taken timestamptz, temperature float8, humidity real, kwh float8,
    cost numeric(12, 2), PRIMARY KEY (sensor, taken)
) SERVER hbase;

-- A thousand sensors report about every ten minutes, in the order of time. Temperature and
-- humidity have an instrument's few digits; kwh has all that a float holds.
CREATE VIEW readings_rows AS
    SELECT sensor,
           timestamptz '2026-01-01 00:00+00' + tick * interval '10 min'
               + floor(a * 2000) * interval '1 ms' AS taken,
           round((sensor % 20 + 8 * sin(tick * pi() / 72) + b) * 100) / 100 AS temperature,
           (round((55 + 20 * cos(tick * pi() / 72) + 5 * a) * 10) / 10)::real AS humidity,
           (1 + sensor % 50) * b AS kwh,
           ((1 + sensor % 50) * b * 0.31)::numeric(12, 2) AS cost
    FROM (SELECT n % 1000 AS sensor, n / 1000 AS tick,
                 hashint4extended(n, 1) / 2 ^ 64 + 0.5 AS a,
                 hashint4extended(n, 2) / 2 ^ 64 + 0.5 AS b
          FROM generate_series(0, :rows - 1) n) noise;
