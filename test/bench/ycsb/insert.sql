-- Add a row. Up to 8 clients share the numbers from :first on, and each counts its own.
\set n :first + :inserted * 8 + :client_id
\set inserted :inserted + 1
\set key :n * 2654435761 % 4294967311
\set seed :n * 10
INSERT INTO usertable
VALUES ('user' || :key, field(:seed), field(:seed + 1), field(:seed + 2), field(:seed + 3),
        field(:seed + 4), field(:seed + 5), field(:seed + 6), field(:seed + 7), field(:seed + 8),
        field(:seed + 9));
