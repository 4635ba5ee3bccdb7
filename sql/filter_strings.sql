-- HBase's filter language, in hbase.get and hbase.scan.
\set ECHO none
\i test/shell_helpers.sql
\set ECHO all

SELECT hbase.shell($$
create 't', {NAME => 'f', VERSIONS => 3}, 'g'
put 't', 'a1', 'f:a', 'old', 1; put 't', 'a1', 'f:a', 'Red', 2; put 't', 'a1', 'f:b', '1', 2; put 't', 'a1', 'g:c', 'x', 3
put 't', 'a2', 'f:a', 'green', 2; put 't', 'a2', 'f:ab', "it's", 1; put 't', 'a2', 'f:b', '2', 2
put 't', 'a3', 'f:a', 'gone', 1; deleteall 't', 'a3'
put 't', 'b1', 'f:b', '3', 1; put 't', 'b1', 'g:c', 'ÉTÉ red', 1
put 't', "c\xFF", 'g:d', "\x00\xFFa", 1
$$);

CREATE FUNCTION pg_temp.cells(filter text, more text) RETURNS text LANGUAGE plpgsql AS $f$
DECLARE
    result text;
BEGIN
    EXECUTE format($$SELECT string_agg(format('%%s/%%s=%%s', hbase.show(rowkey), col, hbase.show(value)), ' ')
                     FROM hbase.scan('t', filter => $1 %s)$$, more) INTO result USING filter;
    RETURN coalesce(result, 'nothing');
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS result = PG_EXCEPTION_DETAIL;
    RETURN concat_ws(' ', SQLSTATE, SQLERRM || ':', nullif(result, ''));
END $f$;
CREATE FUNCTION pg_temp.filters(filters text, more text DEFAULT '') RETURNS SETOF text LANGUAGE sql AS $$
    SELECT filter || E'\n    ' || pg_temp.cells(filter, more)
    FROM regexp_split_to_table(btrim(filters, E'\n'), '\n') filter $$;

\set ECHO none
SELECT pg_temp.filters($$
PrefixFilter('b')
PrefixFilter('c\xFF')
InclusiveStopFilter('a1')
PageFilter(1)
PageFilter(0)
RowFilter(>, 'binary:a2')
RowFilter(!=, 'binaryprefix:a')
RowFilter(=, 'regexstring:^[bc]\d$')
RowFilter(=, 'regexstring:(?i)^B')
RowFilter(!=, 'substring:A')
FamilyFilter(>=, 'binary:g')
QualifierFilter(=, 'binaryprefix:a')
ColumnPrefixFilter('ab')
MultipleColumnPrefixFilter('d', 'ab', 'abc')
ColumnRangeFilter('a', false, 'b', true)
ColumnRangeFilter('c', true, '', false)
ColumnCountGetFilter(2)
ColumnPaginationFilter(1, 1)
FirstKeyOnlyFilter()
KeyOnlyFilter() AND ValueFilter(=, 'binary:green')
KeyOnlyFilter(true) AND PrefixFilter('c')
ValueFilter(=, 'binary:it''s')
ValueFilter(=, 'binary:old')
ValueFilter(<, 'binary:2')
ValueFilter(=, 'substring:RED')
ValueFilter(=, 'substring:TÉ R')
ValueFilter(=, 'regexstring:\bred\z')
ValueFilter(=, 'regexstring:^\x00\xFFa')
ValueFilter(=, 'regexstring:^..\Q''s\E|^...\s')
TimestampsFilter(3, 1)
TimestampsFilter()
ColumnValueFilter('f', 'b', >=, 'binary:2')
SingleColumnValueFilter('f', 'a', =, 'binary:green')
SingleColumnValueFilter('f', 'a', =, 'binary:old', true, true)
SingleColumnValueFilter('f', 'a', =, 'binary:old', true, false)
SingleColumnValueExcludeFilter('f', 'b', >, 'binary:1', true, true)
DependentColumnFilter('f', 'b')
DependentColumnFilter('f', 'b', true)
DependentColumnFilter('f', 'a', false, =, 'binary:green')
PrefixFilter('c') OR PrefixFilter('a') AND ColumnPrefixFilter('b')
(PrefixFilter('c') OR PrefixFilter('a')) and columnprefixfilter ( 'b' )
ColumnPrefixFilter('a') AND ColumnPrefixFilter('b')
SingleColumnValueFilter('f', 'b', =, 'binary:1', true, true) OR SingleColumnValueFilter('f', 'b', =, 'binary:3', true, true)
SingleColumnValueFilter('f', 'b', =, 'binary:2', true, true) AND ColumnPrefixFilter('ab')
ColumnPrefixFilter('ab') AND SingleColumnValueFilter('f', 'b', =, 'binary:2', true, true)
ColumnPrefixFilter('b') AND FirstKeyOnlyFilter()
FirstKeyOnlyFilter() AND ColumnPrefixFilter('b')
PageFilter(1) AND FamilyFilter(=, 'binary:g') AND ValueFilter(!=, 'binary:x')
PageFilter(1) AND FirstKeyOnlyFilter() OR PrefixFilter('c')
SKIP FamilyFilter(=, 'binary:f')
SKIP ValueFilter(!=, 'binary:old') AND ColumnPrefixFilter('a')
WHILE ValueFilter(!=, 'binary:2')
WHILE RowFilter(<, 'binary:a2')
WHILE RowFilter(!=, 'binary:a3') AND FirstKeyOnlyFilter()
WHILE RowFilter(!=, 'binary:a2') AND PrefixFilter('b')
WHILE SingleColumnValueFilter('f', 'b', <, 'binary:2') OR ColumnPrefixFilter('d')
$$);
\echo -- With other arguments
SELECT pg_temp.filters($$
InclusiveStopFilter('b1')
PrefixFilter('a') AND FirstKeyOnlyFilter()
$$, ', reversed => true');
SELECT pg_temp.filters($$
ColumnPrefixFilter('a')
ColumnCountGetFilter(2)
$$, ', versions => 2, max_rows => 1');
SELECT pg_temp.filters($$
SingleColumnValueFilter('f', 'a', =, 'binary:none')
$$, $$, columns => '{f:b}', start => 'a2'$$);
SELECT pg_temp.filters($$RowFilter(=, 'binary:a3')$$, ', raw => true');
SELECT col FROM hbase.get('t', 'a2', filter => $$QualifierFilter(>, 'binary:a')$$);
SELECT count(*) FROM hbase.get('t', 'a2', filter => $$PrefixFilter('b')$$);

\echo -- Errors
SELECT pg_temp.filters($$
Prefix('a')
PrefixFilter
PrefixFilter(a)
PrefixFilter('a', 'b')
PrefixFilter('a
PrefixFilter('a') PageFilter(1)
PrefixFilter('a') AND
(PrefixFilter('a')
PageFilter(-1)
PageFilter(99999999999999999999)
RowFilter(==, 'binary:a')
RowFilter(=, 'a')
RowFilter(<, 'substring:a')
RowFilter(=, 'regexstring:(')
RowFilter(=, 'regexstring:[a-z&&[^b]]')
SingleColumnValueFilter('f', 'a', =, 'binary:a', true)
$$);
SELECT pg_temp.cells('', '');
SELECT pg_temp.cells(E'KeyOnlyFilter()\r\n  OR 1', '');
SELECT pg_temp.cells(repeat('(', 100) || 'PageFilter(0)' || repeat(')', 100), '');
SELECT pg_temp.cells(repeat('SKIP ', 101) || 'PageFilter(0)', '');
SELECT pg_temp.cells(repeat(' ', 1048577), '');
SELECT pg_temp.cells(string_agg(format($$RowFilter(=, 'binary:b%s')$$, i), ' OR '), '')
FROM generate_series(1, 20000) i;
SELECT pg_temp.cells(string_agg(format($$RowFilter(!=, 'binary:a%s')$$, i), ' AND '), '')
FROM generate_series(1, 20000) i;
\set ECHO all

-- Random tests of keys and qualifiers, which become ranges, agree with SQL.
CREATE FOREIGN TABLE r (rowkey bytea, ab bytea, w jsonb OPTIONS (qualifier '*')) SERVER hbase;
CREATE TEMP VIEW words AS
    SELECT DISTINCT a || b AS word
    FROM unnest('{"","\\x00",a,b,"\\xff"}'::bytea[]) a, unnest('{"","\\x00",a,b,"\\xff"}'::bytea[]) b;
SELECT count(hbase.put('r', k.word, 'cf:' || hbase.show(q.word), 'v')) FROM words k, words q WHERE k.word <> '';
CREATE TEMP TABLE cells AS
    SELECT k.word AS key, q.word AS qualifier FROM words k, words q WHERE k.word <> '';
CREATE FUNCTION pg_temp.random_filter(depth int, OUT filter text, OUT condition text) LANGUAGE plpgsql AS $f$
DECLARE
    op text := (ARRAY['<', '<=', '=', '!=', '>', '>='])[1 + floor(random() * 6)];
    word bytea := (SELECT word FROM words ORDER BY word OFFSET floor(random() * 21) LIMIT 1);
    of_key bool := random() < 0.5;
    subject text := CASE WHEN of_key THEN 'key' ELSE 'qualifier' END;
    kind int := floor(random() * 3);
    a record;
    b record;
BEGIN
    IF depth > 0 THEN
        op := CASE WHEN of_key THEN 'AND' ELSE 'OR' END;
        a := pg_temp.random_filter(depth - 1);
        b := pg_temp.random_filter(floor(random() * depth)::int);
        filter := format('(%s %s %s)', a.filter, op, b.filter);
        condition := format('(%s %s %s)', a.condition, op, b.condition);
        RETURN;
    END IF;
    IF kind > 0 THEN
        subject := format('substr(%s, 1, %s)', subject, length(word));
    END IF;
    filter := CASE WHEN kind = 2
        THEN format($$%sPrefixFilter('%s')$$, CASE WHEN NOT of_key THEN 'Column' END, hbase.show(word))
        ELSE format($$%sFilter(%s, 'binary%s:%s')$$, CASE WHEN of_key THEN 'Row' ELSE 'Qualifier' END,
                    op, CASE WHEN kind = 1 THEN 'prefix' END, hbase.show(word)) END;
    condition := format('%s %s %L', subject, CASE WHEN kind = 2 THEN '=' ELSE op END, word);
END $f$;
DO $$
DECLARE
    f record;
    expected text;
    backward bool;
BEGIN
    PERFORM setseed(0.8);
    FOR i IN 1..300 LOOP
        IF i = 150 THEN
            PERFORM hbase.flush('r'), hbase.split('r', 'a');
        END IF;
        f := pg_temp.random_filter(i % 4);
        backward := i % 3 = 0;
        EXECUTE format($q$SELECT string_agg(concat(key, 'cf:', hbase.show(qualifier)), '' ORDER BY key %s, qualifier)
                          FROM cells WHERE %s$q$,
                       CASE WHEN backward THEN 'DESC' END, f.condition) INTO expected;
        ASSERT expected IS NOT DISTINCT FROM
               (SELECT string_agg(concat(rowkey, col), '')
                FROM hbase.scan('r', filter => f.filter, reversed => backward)), f.filter;
    END LOOP;
END $$;

-- What lies outside those ranges is not read.
CREATE FOREIGN TABLE big (rowkey text, n int) SERVER hbase OPTIONS (splits '{2,3,4}');
INSERT INTO big SELECT i, i FROM generate_series(100, 499) i;
CREATE FUNCTION pg_temp.regions_read(filter text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    before bigint[] := array(SELECT reads FROM hbase.regions('big'));
    cells bigint := (SELECT count(*) FROM hbase.scan('big', filter => filter));
BEGIN
    RETURN format('%s cells from regions %s', cells,
                  array(SELECT ordinality FROM hbase.regions('big') WITH ORDINALITY
                        WHERE reads > before[ordinality]));
END $$;
SELECT filter, pg_temp.regions_read(filter) FROM (VALUES
    ($$PrefixFilter('25')$$),
    ($$PrefixFilter('15') OR RowFilter(>=, 'binary:490') AND KeyOnlyFilter()$$),
    ($$RowFilter(=, 'regexstring:^31[0-4]')$$),
    ($$InclusiveStopFilter('104')$$),
    ($$PageFilter(3)$$),
    ($$RowFilter(=, 'substring:99')$$)) v (filter);

-- Line breaks count as they do in Java.
CREATE FOREIGN TABLE lines (rowkey text, v text) SERVER hbase;
INSERT INTO lines VALUES ('bare', 'a'), ('lf', E'a\n'), ('crlf', E'a\r\n'), ('two', E'a\nb');
SELECT regex, string_agg(hbase.show(rowkey), ' ' ORDER BY rowkey) AS matches
FROM unnest(ARRAY['a$', 'a\Z', 'a\z', 'a\vb', 'a[\v]+\z', '(?m)a$.b']) WITH ORDINALITY p (regex, n),
     hbase.scan('lines', filter => 'ValueFilter(=, ''regexstring:' || regex || ''')')
GROUP BY n, regex ORDER BY n;

DROP FOREIGN TABLE t, r, big, lines;
