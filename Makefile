MODULE_big = hbase_fdw
SOURCES := $(sort $(wildcard src/*.c src/*/*.c))
OBJS = $(SOURCES:.c=.o)
EXTENSION = hbase_fdw
DATA = sql/hbase_fdw--0.1.sql
PGFILEDESC = "hbase_fdw - HBase-style column-family storage"

PG_CPPFLAGS = -I$(srcdir:/=)/src
STORE_LIBS = -llz4 -lsnappy -lz -lzstd
SHLIB_LINK = $(STORE_LIBS)
EXTRA_CLEAN = build tmp_check_heap

# The library must be preloaded, so the tests start servers of their own.
TEST_SERVER = --temp-config=test/test.conf --encoding=UTF8 --no-locale
REGRESS := $(sort $(basename $(notdir $(wildcard expected/*.out))))
REGRESS_OPTS = --temp-instance=tmp_check $(TEST_SERVER)
REGRESS_PREP = refuse-root
ISOLATION := $(sort $(basename $(notdir $(wildcard test/specs/*.spec))))
ISOLATION_OPTS = --inputdir=test --temp-instance=tmp_check_iso $(TEST_SERVER)
TAP_TESTS = 1
PROVE_TESTS = test/t/*.pl

# Nothing here gains from JIT inlining, and bitcode would need clang.
override with_llvm = no

# These goals install what they need, so they must not depend on PGXS.
STANDALONE = demo ha-demo test lint bench fuzz sanitize torture deb dist test-packages format-sample

ifneq ($(filter-out $(STANDALONE),$(or $(MAKECMDGOALS),all)),)

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
ifeq ($(wildcard $(PGXS)),)
$(error "$(PG_CONFIG) --pgxs" names no file; install PostgreSQL's server headers, set PG_CONFIG, or run "make demo")
endif
include $(PGXS)

# Nobody interposes our functions, so calls among them can be direct, or inlined.
ifeq ($(PORTNAME),linux)
override CFLAGS += -fno-semantic-interposition -fno-plt
SHLIB_LINK += -Wl,-Bsymbolic-functions
endif

# These have functions that are HB_VECTORIZED.
$(patsubst %,src/%.o,fdw/accumulator store/draft store/line store/packed): private override CFLAGS += $(CFLAGS_VECTORIZE)

# GCC's inline string instructions are slower than the C library on short pieces.
if_accepted = $(shell $(CC) -Werror $1 -E - </dev/null >/dev/null 2>&1 && echo $1)
TUNING := $(call if_accepted,-mstringop-strategy=libcall)
override CFLAGS += $(TUNING)

# PGXS tracks neither headers nor the server and flags an object was built for.
COMPILE_DEPS = $(wildcard src/*.h src/*/*.h) build/flags
$(OBJS): $(COMPILE_DEPS)

build/flags: export BUILD_FLAGS = $(VERSION) $(CC) $(CPPFLAGS) $(CFLAGS)
build/flags: FORCE
	@mkdir -p $(@D)
	@echo "$$BUILD_FLAGS" | cmp -s - $@ || echo "$$BUILD_FLAGS" >$@

# Unit tests link the sources that can be compiled without a server.
PLAIN_SOURCES := $(shell grep -l postgres_fe.h $(SOURCES))
PLAIN_OBJS := $(PLAIN_SOURCES:%.c=build/%.o)
PLAIN_LIBS = -L$(pkglibdir) $(LDFLAGS) -lpgcommon -lpgport $(STORE_LIBS) -lm

$(PLAIN_OBJS): build/%.o: %.c $(COMPILE_DEPS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(CPPFLAGS) -DFRONTEND -c -o $@ $<

build/test/unit/%: test/unit/%.c $(wildcard test/unit/*.h) $(PLAIN_OBJS) $(COMPILE_DEPS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(CPPFLAGS) -DFRONTEND -o $@ $< $(PLAIN_OBJS) $(PLAIN_LIBS)

# So do the fuzzers.
FUZZ_CC = clang-14 -g -O1 -fwrapv -fno-strict-aliasing -fsanitize=fuzzer,address,undefined \
	-fno-sanitize-recover=all -Wno-ignored-attributes $(CPPFLAGS) -DFRONTEND -DUSE_ASSERT_CHECKING
FUZZ_OBJS := $(PLAIN_SOURCES:%.c=build/fuzz/%.o)

$(FUZZ_OBJS): build/fuzz/%.o: %.c $(COMPILE_DEPS)
	@mkdir -p $(@D)
	$(FUZZ_CC) -c -o $@ $<

build/fuzz/fuzz_%: test/fuzz/fuzz_%.c $(wildcard test/fuzz/*.h) $(FUZZ_OBJS)
	$(FUZZ_CC) -o $@ $< $(FUZZ_OBJS) $(PLAIN_LIBS)

PG_PROVE_FLAGS += -I test/lib
ifeq ($(and $(wildcard $(top_srcdir)/src/test/perl/PostgreSQL/Test),$(shell perl -MIPC::Run -e 'print 1' 2>/dev/null)),)
prove_installcheck = @echo "TAP tests skipped: they need the Perl modules PostgreSQL::Test and IPC::Run."
endif

refuse-root:
	@test "$$(id -u)" != 0 || { echo 'PostgreSQL does not run as root: use another user, or "make test".' >&2; exit 1; }

check-on-heap: refuse-root
	PG_CONFIG=$(PG_CONFIG) test/specs/check-on-heap.sh

.PHONY: FORCE refuse-root check-on-heap

endif

$(STANDALONE):
	@test/$@.sh

.PHONY: $(STANDALONE)
