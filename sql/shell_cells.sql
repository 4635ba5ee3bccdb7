-- The shell's commands for cells, and the syntax of scripts.
\set ECHO none
\i test/shell_helpers.sql
\set ECHO all

SELECT hbase.shell($$
create 't', {NAME => 'f', VERSIONS => 3}, 'g'
put 't', 'a', 'f:q', 'one', 1000
put 't', 'a', 'f:q', 'two', 2000
put 't', 'a', 'f:q', 'three', 3000
put 't', 'a', 'g', 'bare', 1000
put 't', 'ab', 'f:x:y', 5, 2000
put 't', "b\xFF", "f:\x00", "\x00\x00\x01\x00", 1000
put 't', 'c', 'g:\xFF', '\xFF', 1000
put 't', 'd', 'g:gone', 'v', 1000, {TTL => 5}
put 't', 'd', 'g:ttl', 'café', {TTL => 3600000}
$$);
SELECT pg_temp.each($$
scan 't'
get 't', 'a'
get 't', 'none'
get 't', 'a', 'f:q', ['g']
get 't', 'a', {COLUMN => 'f:q', VERSIONS => 2}
get 't', 'a', {COLUMNS => ['f', 'g:'], TIMESTAMP => 1000}
get 't', 'a', TIMERANGE => [1000, 3000], VERSIONS => 9, FILTER => "FamilyFilter(=, 'binary:f')"
get 't', 'ab', 'f:x:y'
get 't', "b\xff", "f:\x00:toInt"
get 't', "b\xff", {COLUMN => "f:\x00:c(org.apache.hadoop.hbase.util.Bytes).toHex"}
get 't', 'd', FORMATTER => 'toString'
scan 't', {STARTROW => 'ab', STOPROW => 'c'}
scan 't', {STARTROW => 'c', STOPROW => 'a', REVERSED => true, LIMIT => 2, CACHE => 1}
scan 't', {ROWPREFIXFILTER => 'a', STARTROW => 'c', COLUMNS => 'f', MAXLENGTH => 23}
scan 't', {TIMERANGE => [2000, 9223372036854775807], COLUMNS => 'f', VERSIONS => 3}
scan 't', {FILTER => "PrefixFilter('b\xFF') OR ValueFilter(=, 'binary:\\xFF')"}
count 't'
count 't', INTERVAL => 2, CACHE => 10
count 't', 4
count 't', FILTER => "FamilyFilter(=, 'binary:g')", INTERVAL => 2
incr 't', 'n', 'f:c'; incr 't', 'n', 'f:c', -11; get_counter 't', 'n', 'f:c'; get 't', 'n', 'f:c:toLong'
get_counter 't', 'n', 'f:none'
append 't', 'n', 'g:s', 'a'; append 't', 'n', 'g:s', "\n"
incr 't', 'ab', 'f:x:y'
get 't', 'a', 'f:q:toInt'
put 't', 'a', 'h:q', 'v'
put 't', 'a', "\xFF:q", 'v'
put 't', 'a', 'f:q', 'v', -1
put 't', 'a', 'f:q', 'v', {VISIBILITY => 'PRIVATE'}
scan 't', {LIMT => 1}
scan 't', {LIMIT => 'all'}
scan 't', {REVERSED => 1}
scan 't', {TIMERANGE => [2, 1]}
scan 't', {COLUMNS => {}}
scan 't', {FORMATTER => 'toDate'}
$$);

-- Deletes
SELECT pg_temp.each($$
delete 't', 'a', 'f:q'; get 't', 'a', {VERSIONS => 3}
delete 't', 'a', 'f:q', 1000; delete 't', 'a', 'g', 1000; get 't', 'a', {VERSIONS => 3}
deleteall 't', 'a', 'f:q', 1999; deleteall 't', 'ab', 'f'; deleteall 't', 'n'; deleteall 't', 'c', nil, 999; scan 't'
scan 't', {RAW => true, ROWPREFIXFILTER => 'ab'}
deleteall 't', {CACHE => 5}
$$);
INSERT INTO t SELECT ('p' || i)::bytea, CASE WHEN i > 1 THEN '{"q": 1}'::jsonb END, NULL
FROM generate_series(1, 2500) i;
SELECT pg_temp.sh($$flush 't'; count 't'; deleteall 't', {ROWPREFIXFILTER => 'p'}; count 't'$$);

-- A timestamp that was shown names its version, though that has microseconds too.
SELECT hbase.put('t', 'u', 'f:q', 'old', '1970-01-01 00:00:05.0007+00');
SELECT pg_temp.each($$
get 't', 'u', TIMESTAMP => 5000
put 't', 'u', 'f:q', 'new', 5000; get 't', 'u', VERSIONS => 3
delete 't', 'u', 'f:q', 5000; get 't', 'u'
$$);
SELECT hbase.put('t', 'u', 'f:q', 'old', '1970-01-01 00:00:05.0007+00');
SELECT pg_temp.sh($$deleteall 't', 'u', 'f', 5000; get 't', 'u'$$);

-- A table that SQL made, and its cache.
CREATE FOREIGN TABLE typed (rowkey text, n int, x float8, b bool) SERVER hbase;
INSERT INTO typed VALUES ('a', 41, 2, true);
SELECT pg_temp.sh($$incr 'typed', 'a', 'cf:n'; get_counter 'typed', 'a', 'cf:n'; flush 'typed'$$);
SELECT sum(loads) AS loads FROM hbase.stat_block_cache \gset
SELECT pg_temp.sh($$scan 'typed', COLUMNS => ['cf:x:toDouble', 'cf:b:toBoolean'], CACHE_BLOCKS => false$$);
SELECT sum(loads) - :loads AS uncached, sum(loads) AS loads FROM hbase.stat_block_cache \gset
SELECT count(*) FROM hbase.shell($$scan 'typed'$$);
SELECT sum(loads) - :loads > :uncached FROM hbase.stat_block_cache;

-- Literals
CREATE FUNCTION pg_temp.value(literal text) RETURNS text LANGUAGE sql AS $f$
    SELECT regexp_replace(string_agg(line, ''), '.*value=|1 row.*', '', 'g')
    FROM pg_temp.sh(format(E'put ''t'', ''v'', ''g:q'', %s\nget ''t'', ''v''', literal)) line $f$;
SELECT literal, pg_temp.value(literal) FROM (VALUES
    ($$'a\'b\\c\n#d'$$), ($$"\t\e\s\101\x4\x414\u00e9\q\"#\#{"$$), (E'"a\r\nb"'), (E'"a\\\nb"'),
    (E'"a" +\n''b'' \\\n"c"'), ('1_000'), ('-0x1F'), ('010'), ('2 * 3'), ('1.50'), ('-2.00'), ('true'), ('NAME'),
    ($$''$$), ($$'it''s'$$), ('09'), ('1e3'), ('99999999999999999999'), ($$"#{x}"$$), ($$"\xZ"$$), ($$"\u12"$$),
    ($$'a' + 1$$), ('word'), ('‘a’'), ('Bytes.toBytes(1)'), ('nil')) v (literal);

-- The same script, as people save and paste it.
\set script '# a comment\n\nput \'t\', \'w\', # another\n  \'g:q\', \\\n  "#1"  ;\nget(\'t\', \'w\', {\n  COLUMN =>\n    \'g:q\',\n  FILTER => "KeyOnlyFilter(true)\n AND PageFilter(1)",\n})\nexit\nnot read'
SELECT name, (SELECT string_agg(line, ' /') FROM pg_temp.sh(script) line) FROM (VALUES
    ('plain', :'script'),
    ('Windows', U&'\FEFF' || replace(:'script', E'\n', E'\r\n')),
    ('CR', replace(:'script', E'\n', E'\r')),
    ('no-break spaces', replace(:'script', ', ', U&',\00A0')),
    ('other case', replace(replace(:'script', 'put', 'PUT'), 'COLUMN', 'column')),
    ('hbase>', regexp_replace(:'script', '^(?! AND)', '  hbase> ', 'gn')),
    ('hbase(main)', replace(regexp_replace(:'script', '^', 'hbase(main):001:0> ', 'gn'), '>  AND', '"  AND')),
    ('hbase:', regexp_replace(:'script', '^(?! AND)', 'hbase:012:1* ', 'gn'))) v (name, script);
SELECT count(*) FROM hbase.shell('');
SELECT count(*) FROM hbase.shell(NULL);
SELECT * FROM hbase.shell('help') LIMIT 2;

-- Errors tell where they are.  A script that does not parse does nothing.
SELECT pg_temp.sh(E'split ''t'', ''m''\r\n\r\nput ''é'' ''r''');
SELECT pg_temp.starts('t');
SELECT hbase.shell(E'list_namespace\n\nget ''t'', ''r'', ''nope''');
SELECT pg_temp.each($$
scna 't'
list; snapshot 't', 's'
put 't', 'r', 'f:q'
put 't', 'r', 'f:q', 'v', '5'
put 't', 'r', 'f:q', 'v
scan 't', {LIMIT 1}
scan 't', {LIMIT => 1
scan 't', {1 => 1}
scan 't',
scan('t') 1
t = get_table 't'
t.scan
$$);
SELECT pg_temp.sh('get 1, 2, ' || repeat('[', 33));
SELECT pg_temp.sh('get 1, 2' || repeat(', 3', 100000));

DROP FOREIGN TABLE t, typed;
