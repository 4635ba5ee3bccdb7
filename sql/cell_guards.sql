-- Cell writes obey constraints, triggers and privileges.
\set ECHO none
\i test/cell_helpers.sql
\set ECHO all

CREATE FUNCTION pg_temp.call(call text) RETURNS text
    RETURN call || ': ' || split_part(pg_temp.try('SELECT hbase.' || call), E'\n', 1);

CREATE FOREIGN TABLE g (
    rowkey text COLLATE "C",
    a int OPTIONS (encoding 'string') NOT NULL,
    b int OPTIONS (encoding 'string'),
    sum int OPTIONS (family 'x') GENERATED ALWAYS AS (a + b) STORED,
    CHECK (b < a)
) SERVER hbase OPTIONS (versions '3');
SELECT pg_temp.call(c) FROM unnest(ARRAY[
    $$put('g', 'r', 'cf:b', '1')$$, $$put('g', 'r', 'cf:a', '2')$$, $$put('g', 'r', 'cf:a', '9')$$,
    $$put('g', 'r', 'cf:b', '9')$$, $$put('g', 'r', 'cf:b', '5')$$, $$increment('g', 'r', 'cf:b', 4)$$,
    $$append('g', 'r', 'cf:b', '0')$$, $$check_and_put('g', 'r', 'cf:b', '5', 'cf:b', '10')$$,
    $$check_and_put('g', 'r', 'cf:b', '4', 'cf:b', '10')$$, $$delete('g', 'r', 'cf:a')$$,
    $$delete('g', 'r', 'cf:a', exact => true)$$, $$put('g', 'r', 'cf:b', '99', '2001-01-01')$$,
    $$put('g', 'r', 'x:sum', '\x00000001')$$, $$delete('g', 'r', 'x')$$, $$increment('g', 'r', 'cf:b')$$,
    $$delete('g', 'nobody', 'cf:a')$$]) c;
SELECT * FROM g;
SELECT hbase.delete('g', 'r', 'cf:b');
SELECT * FROM g;
SELECT hbase.delete('g', 'r');
SELECT count(*) FROM g;
DROP FOREIGN TABLE g;

CREATE DOMAIN required AS text NOT NULL;
CREATE TABLE p (rowkey text COLLATE "C", a required, b text) PARTITION BY RANGE (rowkey);
CREATE FOREIGN TABLE p1 PARTITION OF p FOR VALUES FROM ('a') TO ('m') SERVER hbase;
SELECT pg_temp.call(c) FROM unnest(ARRAY[
    $$put('p1', 'z', 'cf:a', 'x')$$, $$put('p1', 'b', 'cf:b', 'x')$$, $$put('p1', 'b', 'cf:a', 'x')$$,
    $$put('p', 'b', 'cf:a', 'x')$$]) c;
DROP TABLE p;
DROP DOMAIN required;

-- Triggers see the row that a write makes, changes or ends.
CREATE FOREIGN TABLE t (rowkey text, v text, n int, w jsonb OPTIONS (qualifier '*')) SERVER hbase OPTIONS (versions '5');
CREATE FUNCTION pg_temp.tell() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE WARNING '% % % -> %; stored %', TG_NAME, TG_OP, OLD, NEW, (SELECT array_agg(t) FROM t);
    RETURN NULL;
END $$;
CREATE FUNCTION pg_temp.meddle() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' THEN
        RETURN CASE WHEN OLD.v IS DISTINCT FROM 'KEEP' THEN OLD END;
    ELSIF NEW.v = 'veto' OR NEW.n > 100 THEN
        RETURN NULL;
    ELSIF NEW.v = 'move' THEN
        NEW.rowkey := 'elsewhere';
    ELSIF NEW.v = 'again' THEN
        UPDATE t SET n = 0;
    END IF;
    NEW.v := nullif(upper(NEW.v), 'BLANK');
    NEW.n := CASE WHEN NEW.n > 10 THEN 10 ELSE NEW.n END;
    NEW.w := CASE WHEN NEW.w ? 'from' THEN NEW.w - 'from' || jsonb_build_object('to', NEW.w -> 'from') ELSE NEW.w END;
    RETURN NEW;
END $$;
CREATE TRIGGER meddle BEFORE INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION pg_temp.meddle();
CREATE TRIGGER after AFTER INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION pg_temp.tell();
CREATE TRIGGER of_n AFTER UPDATE OF n ON t FOR EACH ROW WHEN (NEW.n > 5) EXECUTE FUNCTION pg_temp.tell();
SELECT pg_temp.call(c) FROM unnest(ARRAY[
    $$put('t', 'r', 'cf:v', 'veto')$$, $$put('t', 'r', 'cf:v', 'keep')$$, $$delete('t', 'r')$$,
    $$increment('t', 'r', 'cf:n', 50)$$, $$increment('t', 'r', 'cf:n', 500) IS NULL$$, $$put('t', 'r', 'cf:from', 'x')$$,
    $$show(hbase.append('t', 'r', 'cf:v', 'er'))$$, $$check_and_put('t', 'r', 'cf:v', 'KEEPER', 'cf:v', 'veto')$$,
    $$put('t', 'r', 'cf:v', 'move')$$, $$put('t', 'r', 'cf:v', 'again')$$]) c;
SELECT pg_temp.line(c) FROM hbase.get('t', 'r', versions => 5) c;
SELECT hbase.check_and_delete('t', 'r', 'cf:v', 'KEEPER'), hbase.delete('t', 'r'), hbase.put('t', 's', 'cf:v', 'blank');
DROP FOREIGN TABLE t;

-- Privileges are those of the same work in SQL.
CREATE FOREIGN TABLE a (rowkey text, open int8, secret text, w jsonb OPTIONS (family 'w', qualifier '*')) SERVER hbase;
CREATE ROLE regress_cell_user;
CREATE FUNCTION pg_temp.permitted(privileges text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    INSERT INTO a VALUES ('r', 1, 's', '{"x": 1}');
    EXECUTE format('GRANT %s ON a TO regress_cell_user', privileges);
    SET ROLE regress_cell_user;
    SELECT string_agg(name, ' ') INTO result FROM (VALUES
        ('get', $q$get('a', 'r')$q$), ('get-open', $q$get('a', 'r', '{cf:open}')$q$),
        ('scan-cf', $q$scan('a', columns => '{cf}', raw => true)$q$), ('history', $q$history(NULL::a, 'r')$q$),
        ('put-new', $q$put('a', 'new', 'cf:open', '12345678')$q$), ('put', $q$put('a', 'r', 'cf:open', '12345678')$q$),
        ('put-secret', $q$put('a', 'r', 'cf:secret', '')$q$), ('increment', $q$increment('a', 'r', 'cf:open')$q$),
        ('check-secret', $q$check_and_put('a', 'r', 'cf:secret', 'no', 'cf:open', '12345678')$q$),
        ('delete-open', $q$delete('a', 'r', 'cf:open')$q$), ('delete-cf', $q$delete('a', 'r', 'cf')$q$),
        ('delete-row', $q$delete('a', 'r')$q$)) t (name, call)
    WHERE pg_temp.try('SELECT hbase.' || call) NOT LIKE '42501%';
    RESET ROLE;
    REVOKE ALL ON a FROM regress_cell_user;
    DELETE FROM a;
    RETURN result;
END $$;
SELECT p, pg_temp.permitted(p) FROM unnest(ARRAY[
    'TRUNCATE', 'SELECT', 'SELECT (open)', 'SELECT (rowkey, open)', 'INSERT', 'INSERT (open)', 'UPDATE', 'UPDATE (open)',
    'DELETE', 'SELECT (rowkey, open), INSERT (rowkey, open), UPDATE (open)', 'ALL']) p;

-- A failing row does not show cells that the user may not read.
ALTER FOREIGN TABLE a ADD CHECK (NOT w ? 'bad');
INSERT INTO a VALUES ('r', 1, 's', '{"x": "secret"}');
GRANT UPDATE ON a TO regress_cell_user;
SET ROLE regress_cell_user;
SELECT pg_temp.try($$SELECT hbase.put('a', 'r', 'w:bad', '')$$);
RESET ROLE;
DROP FOREIGN TABLE a;
DROP ROLE regress_cell_user;
