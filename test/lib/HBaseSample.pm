# A database with all that a dump or an upgrade has to carry over, and a way to
# tell whether two copies of it are the same.
package HBaseSample;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);

our @EXPORT_OK = qw(create_sample describe_sample);

my $TYPES = <<'SQL';
CREATE TYPE mood AS ENUM ('sad', 'fine');
CREATE TYPE pair AS (m mood, at timestamptz);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE FOREIGN TABLE value_types (
	k int PRIMARY KEY, b bool, i2 int2, i8 int8, f4 float4, f8 float8,
	n numeric, n2 numeric(6, 2), m money, t text, vc varchar(5), c char(4),
	ch "char", nm name, bin bytea, d date, tm time, tz timetz, ts timestamp,
	tstz timestamptz, iv interval, u uuid, ip inet, net cidr, mac macaddr,
	bits varbit, j json, jb jsonb, x xml, pt point, poly polygon, r tstzrange,
	mr int4multirange, tv tsvector, tq tsquery, lsn pg_lsn, o oid,
	rc regclass, ta text[], grid int[], e mood, ea mood[], p pair, dom positive
) SERVER hbase;
INSERT INTO value_types VALUES (
	1, true, -32768, 9223372036854775807, 1.1754944e-38, 0.1::float8 + 0.2,
	1.500, 12.3, -1234.56, E'tab\t line\n \\ "quote" {,} \\N é 語', ' a ', 'b',
	'c', 'a name', '\x005cff', '2020-02-01', '24:00', '10:00:00.000001+05:30',
	'0044-03-15 12:00 BC', '1890-01-02 03:04:05.678+01', '-1 day -2 hours',
	'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '::1/64', '10.0.0.0/8',
	'08:00:2b:01:02:03', '101', '{"a":  1, "a": 2}', '{"a": [1.10, null]}',
	'text<b/>', '(0.1,1e300)', '((0,0),(1,1),(2,0))',
	'[2020-01-02 00:00+00,)', '{[1,3),[5,7)}', 'a:1 b:2A', 'a & !b', '1/A',
	4294967295, 'value_types', '{NULL,"NULL",""}', '[0:1][2:2]={{1},{2}}',
	'fine', '{sad,fine}', '(sad,"2020-03-04 00:00+00")', 1);
INSERT INTO value_types (k, f4, f8, n, t, bin, d, tstz, iv, ta) VALUES
	(2, 'NaN', '-0', 'NaN', '', '', 'infinity', '-infinity', '1 mon -1 sec', '{}'),
	(3, '-Infinity', '5e-324', 'Infinity', 'NULL', NULL, NULL, NULL, NULL, NULL);
INSERT INTO value_types (k) VALUES (4);
INSERT INTO value_types (k, t)
	SELECT 5, string_agg(md5(i::text), '') FROM generate_series(1, 4000) i;
ALTER TYPE mood RENAME VALUE 'sad' TO 'blue';

CREATE FOREIGN TABLE key_types (
	t text, vc varchar(9), c char(3), bin bytea, b bool, i2 int2, i4 positive,
	i8 int8, f4 float4, f8 float8, n numeric, d date, tm time, ts timestamp,
	tstz timestamptz, u uuid, ip inet
) SERVER hbase OPTIONS (rowkey
	't, vc desc, c, bin desc, b, i2, i4, i8 desc, f4, f8, n, d, tm, ts, tstz desc, u, ip');
INSERT INTO key_types
	SELECT t, t, 'a ', '\x0001ff', true, -1, 1, -1, '-0', 'NaN', n, '2020-02-01',
		'01:02:03.4', 'infinity', '2020-02-01 00:00+09', md5(t)::uuid, '10.1.2.3/8'
	FROM unnest('{"","NULL","é,\"{"}'::text[]) t, unnest('{1.00,-2,1e20}'::numeric[]) n;
SQL

my $OPTIONS = <<'SQL';
CREATE FOREIGN TABLE tuned (
	k int, v int NOT NULL DEFAULT 0 CHECK (v >= 0),
	note text OPTIONS (family 'Extra family', qualifier 'a:b,"c"', encoding 'binary')
) SERVER hbase OPTIONS (rowkey 'k', splits '{100,5000}', on_duplicate 'overwrite',
	versions '3', "Extra family.versions" '2', compression 'zstd',
	"cf.compression" 'none', data_block_encoding 'none', blocksize '4kB',
	bloomfilter 'none', max_filesize '1GB', memstore_flushsize '1MB',
	blocking_store_files '20', compaction_min '4', compaction_max '8',
	compaction_ratio '1.5', auto_maintenance 'false');
INSERT INTO tuned SELECT i, i, 'first' FROM generate_series(1, 6000) i;
UPDATE tuned SET v = v + 1, note = 'second' WHERE k % 50 = 0;
CREATE INDEX ON tuned (v) INCLUDE (note);
SELECT hbase.flush('tuned');
UPDATE tuned SET v = v + 1 WHERE k % 100 = 0;
UPDATE tuned SET note = NULL WHERE k % 150 = 0;
UPDATE tuned SET v = v + 1 WHERE k % 200 = 0;
DELETE FROM tuned WHERE k % 70 = 0;
INSERT INTO tuned (k) VALUES (140), (250);
BEGIN;
INSERT INTO tuned VALUES (-1, 1, 'rolled back');
ROLLBACK;
ALTER FOREIGN TABLE tuned ADD CONSTRAINT lenient CHECK (v > 10) NOT VALID;

CREATE FOREIGN TABLE "Never ""used""" (d date) SERVER hbase
	OPTIONS (rowkey 'd', splits '{2020-02-01}');
SQL

my $ALTERED = <<'SQL';
CREATE FOREIGN TABLE original (gone int, k int, a text, b text, c int)
	SERVER hbase OPTIONS (rowkey 'k', versions '2');
INSERT INTO original VALUES (1, 1, 'a1', 'b1', 1), (2, 2, 'a2', 'b2', 2);
SELECT hbase.flush('original');
CREATE INDEX ON original (c);
CREATE INDEX "by ""a'" ON original (a DESC) INCLUDE (b);
UPDATE original SET a = 'a3', c = 3 WHERE k = 1;
ALTER FOREIGN TABLE original DROP gone, DROP c;
ALTER FOREIGN TABLE original ADD c text, ADD d int DEFAULT 42;
ALTER FOREIGN TABLE original RENAME k TO "the key";
ALTER FOREIGN TABLE original RENAME a TO swap;
ALTER FOREIGN TABLE original RENAME b TO a;
ALTER FOREIGN TABLE original RENAME swap TO b;
ALTER FOREIGN TABLE original RENAME TO renamed;

CREATE FOREIGN TABLE observed (
	k int GENERATED ALWAYS AS IDENTITY, v int,
	twice int GENERATED ALWAYS AS (v * 2) STORED
) SERVER hbase OPTIONS (rowkey 'k');
CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql
	AS 'BEGIN NEW.v := NEW.v + 1; RETURN NEW; END';
CREATE TRIGGER bump BEFORE INSERT ON observed FOR EACH ROW EXECUTE FUNCTION bump();
INSERT INTO observed (v) VALUES (1), (2);
SQL

my $OWNED = <<'SQL';
GRANT USAGE ON FOREIGN SERVER hbase TO alice;
CREATE SCHEMA theirs AUTHORIZATION alice;
SET ROLE alice;
CREATE TABLE theirs.parent (k int NOT NULL, v text) PARTITION BY RANGE (k);
CREATE TABLE theirs.plain PARTITION OF theirs.parent FOR VALUES FROM (0) TO (10);
CREATE FOREIGN TABLE theirs.created PARTITION OF theirs.parent
	FOR VALUES FROM (10) TO (20) SERVER hbase OPTIONS (rowkey 'k');
CREATE FOREIGN TABLE theirs.attached (v text OPTIONS (family 'f'), k int NOT NULL)
	SERVER hbase OPTIONS (rowkey 'k desc');
ALTER TABLE theirs.parent ATTACH PARTITION theirs.attached DEFAULT;
INSERT INTO theirs.parent SELECT i, 'v' || i FROM generate_series(0, 29) i;
GRANT SELECT ON theirs.created TO bob;
GRANT SELECT (k), INSERT ON theirs.attached TO bob;
RESET ROLE;
SQL

# It needs the extension in the database, and creates the roles alice and bob.
sub create_sample
{
	my ($node, $database) = @_;

	$node->safe_psql($database,
		"SET client_encoding = UTF8; CREATE ROLE alice LOGIN; CREATE ROLE bob;\n"
		  . "$TYPES $OPTIONS $ALTERED $OWNED");
	return;
}

my %ASPECTS = (
	definitions => <<~'SQL',
		SELECT c.oid::regclass, relkind, relam = 0, pg_get_expr(relpartbound, c.oid),
			(SELECT ARRAY(SELECT unnest(ftoptions) ORDER BY 1)
				FROM pg_foreign_table WHERE ftrelid = c.oid),
			(SELECT array_agg((attname, format_type(atttypid, atttypmod), attnotnull,
					ARRAY(SELECT unnest(attfdwoptions) ORDER BY 1)) ORDER BY attname)
				FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)
		FROM sample c ORDER BY c.oid::regclass::text;
		SELECT format('SELECT %L, array_agg(start_key) FROM hbase.regions(%1$L)', oid::regclass)
		FROM sample WHERE relkind = 'f' ORDER BY 1 \gexec
		SQL
	privileges => <<~'SQL',
		SELECT oid::regclass, relowner::regrole, relacl FROM sample ORDER BY oid::regclass::text;
		SQL

	# Stores are tables too, so this covers versions and timestamps.
	rows => <<~'SQL',
		SELECT format('SELECT %L, count(*), md5(string_agg(whole::text, $$ $$ ORDER BY whole::text))
			FROM %1$s whole', oid::regclass)
		FROM sample ORDER BY 1 \gexec
		SELECT 'SELECT k, note FROM tuned WHERE v = 203; EXPLAIN (COSTS OFF) SELECT k FROM tuned WHERE v = 203'
		FROM sample WHERE relname = 'tuned' \gexec
		SQL
);

# Text that is equal for equal databases.  The options are aspects, a list of
# the keys above, and schemas, a LIKE pattern.
sub describe_sample
{
	my ($node, $database, %options) = @_;
	my $schemas = $options{schemas} // '%';
	my @aspects = @{ $options{aspects} // [ sort keys %ASPECTS ] };

	return $node->safe_psql($database, <<~"SQL" . join '', @ASPECTS{@aspects});
		SET client_encoding = UTF8;
		CREATE TEMP VIEW sample AS SELECT * FROM pg_class
			WHERE relkind IN ('r', 'f', 'p')
			AND relnamespace::regnamespace::text IN ('public', 'theirs')
			AND relnamespace::regnamespace::text LIKE '$schemas';
		SQL
}

1;
