MODULE_big = hbase_fdw
OBJS = $(patsubst %.c,%.o,$(wildcard src/*.c src/*/*.c))
EXTENSION = hbase_fdw
DATA = sql/hbase_fdw--0.1.sql
PGFILEDESC = "hbase_fdw - HBase-style column-family storage"

PG_CPPFLAGS = -I$(srcdir)/src
SHLIB_LINK = -llz4 -lzstd

REGRESS = $(sort $(basename $(notdir $(wildcard expected/*.out))))
REGRESS_OPTS = --temp-instance=tmp_check --temp-config=test/test.conf
ISOLATION = $(basename $(notdir $(wildcard test/specs/*.spec)))
ISOLATION_OPTS = --inputdir=test --temp-instance=tmp_check_iso --temp-config=test/test.conf
TAP_TESTS = 1
PROVE_TESTS = test/t/*.pl

# Nothing here gains from JIT inlining, and bitcode would need clang.
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# PGXS does not track headers.
$(OBJS): $(wildcard src/*.h src/*/*.h)
