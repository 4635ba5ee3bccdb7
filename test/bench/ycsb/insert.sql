-- Add a row. Up to 8 clients share the numbers from :first on, and each counts its own.
\set n :first + :inserted * 8 + :client_id
\set inserted :inserted + 1
\set key :n * 2654435761 % 4294967311
\set seed :n * 10
INSERT INTO usertable
VALUES ('user' || :key, field(:seed), field(:seed::int8 + 1), field(:seed::int8 + 2),
        field(:seed::int8 + 3), field(:seed::int8 + 4), field(:seed::int8 + 5),
        field(:seed::int8 + 6), field(:seed::int8 + 7), field(:seed::int8 + 8),
        field(:seed::int8 + 9));
