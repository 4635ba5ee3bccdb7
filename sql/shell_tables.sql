-- The shell's commands for namespaces, tables and regions.
\set ECHO none
\i test/shell_helpers.sql
\set ECHO all

COPY (VALUES ('m'), ('f')) TO PROGRAM 'cat >splits.txt';
SELECT hbase.shell($$
create_namespace 'ns1'
create 'ns1:t1', {NAME => 'f1', VERSIONS => 5}
create 'ns1:t2', 'f1', SPLITS => ['10', '20', '30', '40']
create 't3', {NAME => 'f1', TTL => 2592000, BLOCKCACHE => true}, 'f2'
create 't4', {NAME => 'f1', CONFIGURATION => {'hbase.hstore.blockingStoreFiles' => '10'}}
create 't5', {NAME => 'f1', IS_MOB => true, MOB_THRESHOLD => 1000000, MOB_COMPACT_PARTITION_POLICY => 'weekly'}
create 't6', 'a', 'b', {NUMREGIONS => 15, SPLITALGO => 'HexStringSplit'}
create 't7', 'a', SPLITS_FILE => 'splits.txt'
list 't\d'; list 'ns1:.*'; list_namespace_tables 'ns1'; list_namespace 'ns.|def.*'
exists 't3'; exists 'default:t3'; exists 't1'; exists 'no:t1'; exists 't3_store'
describe 'ns1:t1'; describe 't3'; describe 't4'; describe 't5'
$$);
COPY (SELECT WHERE false) TO PROGRAM 'rm splits.txt';
SELECT pg_temp.starts(t) FROM unnest('{ns1.t2,t6,t7}'::regclass[]) t;

-- Such a table is a table like any other.
SELECT hbase.shell($$put 't3', 'r', 'f1:n', 7; put 't3', 'r', 'f2:q', 'v'$$);
INSERT INTO t3 (rowkey, f2) VALUES ('s', '{"q": "w"}');
ALTER FOREIGN TABLE t3 ADD n int OPTIONS (family 'f1', encoding 'string');
SELECT hbase.show(rowkey), f1, f2, n + 1 FROM t3;

-- Families as three releases of HBase describe them.
SELECT hbase.shell($$
create 'pasted',
{NAME => 'a', DATA_BLOCK_ENCODING => 'NONE', BLOOMFILTER => 'NONE', REPLICATION_SCOPE => '0', VERSIONS => '3', COMPRESSION => 'GZ', MIN_VERSIONS => '0', TTL => '2147483647', KEEP_DELETED_CELLS => 'false', BLOCKSIZE => '65536', IN_MEMORY => 'false', ENCODE_ON_DISK => 'true', BLOCKCACHE => 'true'},
{NAME => 'b', VERSIONS => '1', EVICT_BLOCKS_ON_CLOSE => 'false', NEW_VERSION_BEHAVIOR => 'false', KEEP_DELETED_CELLS => 'TTL', CACHE_DATA_ON_WRITE => 'false', DATA_BLOCK_ENCODING => 'FAST_DIFF', TTL => '90061 SECONDS (1 DAY 1 HOUR 1 MINUTE 1 SECOND)', MIN_VERSIONS => '1', REPLICATION_SCOPE => '1', BLOOMFILTER => 'ROWCOL', CACHE_INDEX_ON_WRITE => 'false', IN_MEMORY => 'true', CACHE_BLOOMS_ON_WRITE => 'false', PREFETCH_BLOCKS_ON_OPEN => 'false', COMPRESSION => 'SNAPPY', BLOCKCACHE => 'true', BLOCKSIZE => '8192'},
{NAME => 'c', INDEX_BLOCK_ENCODING => 'NONE', VERSIONS => '1', KEEP_DELETED_CELLS => 'FALSE', DATA_BLOCK_ENCODING => 'NONE', TTL => 'FOREVER', MIN_VERSIONS => '0', REPLICATION_SCOPE => '0', BLOOMFILTER => 'ROW', IN_MEMORY => 'false', COMPRESSION => 'NONE', BLOCKCACHE => 'true', BLOCKSIZE => '131072 B (128KB)', METADATA => {'hbase.hregion.majorcompaction' => '86400000'}},
{TABLE_ATTRIBUTES => {MAX_FILESIZE => '10737418240 B (10GB)', METADATA => {'hbase.store.file-tracker.impl' => 'DEFAULT'}}}
describe 'pasted'
$$);

-- What describe prints makes the same families again.
SELECT hbase.shell(format($$create 'again', %s$$, string_agg(line, ', ')))
FROM hbase.shell($$describe 'pasted'$$) line WHERE line LIKE '{%';
SELECT line FROM hbase.shell($$describe 'pasted'$$) line
EXCEPT SELECT hbase.shell($$describe 'again'$$) ORDER BY 1;

SELECT pg_temp.each($$
create 'bad'
create 'bad', {VERSIONS => 2}
create 'bad', {NAME => 'f', VERSONS => 2}
create 'bad', {NAME => 'f', BLOCKCACHE => 'maybe'}
create 'bad', {NAME => 'f', TTL => 0}
create 'bad', {NAME => 'f', VERSIONS => [1]}
create 'bad', {NAME => 'f', ENCRYPTION => 'AES'}
create 'bad', 'f', {'coprocessor$1' => '|a.B|1|'}
create 'bad', 'f', READONLY => true
create 'bad', 'f', SPLITS => 'a'
create 'bad', 'f', SPLITS => ['a', '']
create 'bad', 'f', SPLITS => ['a', 'a']
create 'bad', 'f:q'
create 'bad', {NAME => 'a_family_with_a_name_that_leaves_no_room_for_its_options', VERSIONS => 2}
create 'a_table_with_a_name_that_is_longer_than_any_that_PostgreSQL_allows', 'f'
create "nul\0", 'f'
create '', 'f'
create 'no:bad', 'f'
create 't3', 'f'
describe 'T3'
describe 't3_store'
$$);
\set SHOW_CONTEXT never
SELECT hbase.shell($$create 'w', {NAME => 'f', DFS_REPLICATION => 2, CONFIGURATION => {'a.b' => 1}},
                           {NAME => 'f', TTL => '1 DAY', BLOCKSIZE => '16KB'},
                           SPLITS => ["\xFF", '\x00a', 'a"\\b'], NUMREGIONS => 9$$);
SELECT pg_temp.options('w'), pg_temp.starts('w');

-- Names are data, and mean the same on any search_path.
SET search_path = ns1;
SET standard_conforming_strings = off;
SELECT hbase.shell($$
create 'a"; DROP TABLE t3; --\'\\', "f'\"", 'rowkey', 'xmin', 'F.x', {NAME => 'x\'y', VERSIONS => 2}
put 'a"; DROP TABLE t3; --\'\\', "'); --", "f'\":q'", "'\"\\"
flush 'a"; DROP TABLE t3; --\'\\'
scan 'a"; DROP TABLE t3; --\'\\', {COLUMNS => 'xmin'}
exists 't1'
$$);
RESET search_path;
RESET standard_conforming_strings;
SELECT row_to_json(t) FROM "a""; DROP TABLE t3; --'\" t;
DROP FOREIGN TABLE "a""; DROP TABLE t3; --'\";

-- alter
SELECT pg_temp.each($$
alter 't3', NAME => 'f2', VERSIONS => 3, TTL => 60 * 60
alter 't3', 'f3', {NAME => 'n', IN_MEMORY => true}, MAX_FILESIZE => 134217728
describe 't3'
alter 't3', 'delete' => 'f1'
alter 't3', {NAME => 'f3', METHOD => 'delete'}, {METHOD => 'table_att_unset', NAME => 'MAX_FILESIZE'}
alter 't3', 'delete' => 'f1'
alter 't3', 'delete' => ['f2', 'n']
alter 't3', METHOD => 'table_att_unset', NAME => 'MAX_FILESIZE'
alter 't3', METHOD => 'remove', NAME => 'f2'
alter 't3', METHOD => 'delete'
alter 't3', SPLITS => ['a']
scan 't3'
$$);
SELECT pg_temp.options('t3');

-- A disabled table is closed to reads and writes, but not to DDL.
SELECT pg_temp.each($$
drop 't3'
disable 't3'; disable 't3'; is_disabled 't3'; is_enabled 't3'
get 't3', 'r'
count 't3'
put 't3', 'r', 'f2:q', 'x'
alter 't3', NAME => 'f2', VERSIONS => 4; major_compact 't3'
$$);
SELECT count(*) FROM t3;
INSERT INTO t3 (rowkey) VALUES ('t');
SELECT * FROM hbase.get('t3', 'r');
ALTER FOREIGN TABLE t3 ADD d int DEFAULT 1;
VACUUM ANALYZE t3;
SELECT count(*) > 0 FROM t3_store;
BEGIN;
SELECT hbase.shell($$enable 't3'; count 't3'; disable 't3'; drop 't3'; exists 't3'$$);
ROLLBACK;
SELECT line FROM hbase.shell($$describe 't3'; enable 't3'; count 't3'$$) line WHERE line !~ '^[{C]';

-- Regions
CREATE FUNCTION pg_temp.region(n int) RETURNS text LANGUAGE sql AS $$
    SELECT btrim(split_part(line, '|', 2))
    FROM hbase.shell($s$list_regions 'ns1:t2'$s$) line OFFSET n + 2 LIMIT 1 $$;
CREATE FUNCTION pg_temp.on_regions(script text, a int, b int DEFAULT 0) RETURNS text LANGUAGE sql AS $$
    SELECT concat(string_agg(line, ' '), pg_temp.starts('ns1.t2'))
    FROM pg_temp.sh(format(script, pg_temp.region(a), split_part(pg_temp.region(b), '.', 2))) line $$;
SELECT regexp_replace(line, '\d+\.[0-9a-f]{32}\.', 'ID.ENCODED.')
FROM hbase.shell($$list_regions 'ns1:t2'$$) line;
INSERT INTO ns1.t2 SELECT i::text::bytea, '{"q": 1}' FROM generate_series(10, 49) i;
SELECT hbase.shell($$flush 'ns1:t2'; compact 'ns1:t2'; compact 'ns1:t2', 'f1', 'MOB'
                     major_compact 'ns1:t2', nil, 'MOB'; split 'ns1:t2', "45\xFF"$$);
SELECT sum(memstore_bytes), pg_temp.starts('ns1.t2') FROM hbase.regions('ns1.t2');
SELECT pg_temp.on_regions($$flush '%s'; major_compact '%s'$$, 1, 2);
SELECT pg_temp.on_regions($$split '%s'$$, 1);
SELECT pg_temp.on_regions($$split '%s', '35'$$, 1);
SELECT pg_temp.on_regions($$merge_region '%s', '%s'$$, 3, 2);
SELECT pg_temp.on_regions($$merge_region '%s', '%s'$$, 2, 2);
SELECT pg_temp.on_regions($$merge_region '%s', '%s'$$, 0, 2);
SELECT pg_temp.on_regions($$merge_region ['%s', '%s'], true$$, 0, 2);
SELECT pg_temp.each($$
merge_region 'a', 'b'
flush '0123456789abcdef0123456789abcdef'
compact 'ns1:t2', 'nope'
compact 'ns1:t2', 'f1', 'BIG'
$$);

SELECT hbase.shell($$truncate_preserve 'ns1:t2'; count 'ns1:t2'$$);
SELECT pg_temp.starts('ns1.t2');
SELECT hbase.shell($$put 'ns1:t2', 'r', 'f1', 'v'; disable 'ns1:t2'; truncate 'ns1:t2'; count 'ns1:t2'
                     truncate 't6'$$);
SELECT pg_temp.starts('ns1.t2'), pg_temp.starts('t6');

-- Namespaces keep their properties after the schema's comment.
COMMENT ON SCHEMA ns1 IS 'Mine.';
SELECT pg_temp.each($$
create_namespace 'ns2', {'a' => "it's", 'b\\' => 2}; describe_namespace 'ns2'
alter_namespace 'ns2', {METHOD => 'set', 'a' => 'x', 'c' => 3}; describe_namespace 'ns2'
alter_namespace 'ns2', {METHOD => 'unset', NAME => 'b\\'}; describe_namespace 'ns2'
alter_namespace 'ns1', {METHOD => 'set', 'hbase.namespace.quota.maxtables' => 5}
alter_namespace 'ns2', {'a' => 1}
drop_namespace 'ns2'
describe_namespace 'ns2'
list_namespace_tables 'ns2'
drop_namespace 'default'
$$);
SELECT obj_description('ns1'::regnamespace);
SELECT left(line, 5) FROM pg_temp.sh($$drop_namespace 'ns1'$$) line;

-- The caller's rights count.
CREATE ROLE regress_shell;
GRANT SELECT, TRUNCATE ON t4 TO regress_shell;
GRANT INSERT, UPDATE ON t5 TO regress_shell;
GRANT CREATE ON SCHEMA public TO regress_shell;
SET ROLE regress_shell;
SELECT pg_temp.each($$
create 'mine', 'f'
scan 't4'; truncate 't4'
put 't4', 'r', 'f1:q', 'v'
deleteall 't4', 'r'
disable 't4'
alter 't4', 'g'
flush 't4'
put 't5', 'r', 'f1:q', 'v', 5
count 't5'
get_counter 't5', 'r', 'f1:q'
list_regions 't5'
truncate 't5'
scan 'ns1:t1'
alter_namespace 'ns1', {METHOD => 'set', 'a' => 1}
$$);
RESET ROLE;
BEGIN READ ONLY;
SELECT pg_temp.each($$
count 't5'
put 't5', 'r', 'f1:q', 'v'
disable 't5'
$$);
ROLLBACK;

DROP OWNED BY regress_shell;
DROP ROLE regress_shell;
DROP SCHEMA ns1 CASCADE;
DROP FOREIGN TABLE t3, t4, t5, t6, t7, w, pasted, again;
