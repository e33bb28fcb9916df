AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) -I$(srcdir)/include -I$(builddir)
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef $(WERROR)
AM_CFLAGS = -std=gnu11 $(WARNINGS) $(TOOLS_CFLAGS) $(SANITIZE)
LDADD = libtools.a $(TOOLS_LIBS)
BUILT_SOURCES =
CLEANFILES =
nodist_libtools_a_SOURCES =
EXTRA_DIST = \
	CHANGELOG.md \
	LAYERS \
	LICENSE \
	README.md \
	debian \
	docs \
	examples \
	tests/e2e \
	tests/fuzz \
	tests/hosts \
	tests/programs \
	tests/recordings \
	scripts/build \
	scripts/check-packages \
	scripts/check-real-programs \
	scripts/check-versions \
	scripts/completion.bash \
	scripts/debian-mirror \
	scripts/demo \
	scripts/fuzz \
	scripts/lint \
	scripts/machine \
	scripts/make-deb \
	scripts/make-recorder \
	scripts/packages \
	scripts/soak \
	scripts/soak-java \
	scripts/test \
	scripts/unpack-debian \
	scripts/with-glibc \
	scripts/with-machine

# Code that needs no library, and so serves both the preloaded library and the tools.
freestanding_sources =

if TOOLS
noinst_LIBRARIES = libtools.a
endif
libtools_a_SOURCES = $(freestanding_sources)

include_HEADERS = include/preprof.h
dist_man_MANS = \
	man/libpreprof.7 \
	man/preprof-run.1 \
	man/preprof.3
if TOOLS
dist_man_MANS += \
	man/preprof-annotate.1 \
	man/preprof-archive.1 \
	man/preprof-collect.1 \
	man/preprof-diff.1 \
	man/preprof-dump.1 \
	man/preprof-export.1 \
	man/preprof-gc.1 \
	man/preprof-info.1 \
	man/preprof-jit.1 \
	man/preprof-locks.1 \
	man/preprof-ps.1 \
	man/preprof-record.1 \
	man/preprof-report.1 \
	man/preprof-top.1 \
	man/preprof.1
endif

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = preprof.pc

check_LIBRARIES = libtesting.a
libtesting_a_SOURCES = \
	tests/unit/support/assembled.h \
	tests/unit/support/built.c \
	tests/unit/support/built.h \
	tests/unit/support/live_stack.c \
	tests/unit/support/live_stack.h \
	tests/unit/support/made_file.c \
	tests/unit/support/made_file.h \
	tests/unit/support/made_garbage.c \
	tests/unit/support/made_go.c \
	tests/unit/support/made_go.h \
	tests/unit/support/made_jvm.c \
	tests/unit/support/made_jvm.h \
	tests/unit/support/made_jit.c \
	tests/unit/support/made_jit.h \
	tests/unit/support/made_jit_object.h \
	tests/unit/support/made_nmethod.c \
	tests/unit/support/made_nmethod.h \
	tests/unit/support/made_process.c \
	tests/unit/support/made_process.h \
	tests/unit/support/made_python.c \
	tests/unit/support/made_python.h \
	tests/unit/support/made_scripts.c \
	tests/unit/support/made_scripts.h \
	tests/unit/support/made_v8.c \
	tests/unit/support/made_v8.h \
	tests/unit/support/main.c \
	tests/unit/support/stepper.h \
	tests/unit/support/stopped_child.c \
	tests/unit/support/stopped_child.h \
	tests/unit/support/system_library.c \
	tests/unit/support/system_library.h \
	tests/unit/support/testing.h \
	tests/unit/support/trace_writer.c \
	tests/unit/support/trace_writer.h \
	tests/unit/support/woven_stack.c \
	tests/unit/support/woven_stack.h
if X86_64
libtesting_a_SOURCES += tests/unit/support/x86_64/stepper.c
endif
if AARCH64
libtesting_a_SOURCES += tests/unit/support/aarch64/stepper.c
endif
check_PROGRAMS =

# Each folder lists its own sources and unit tests.
include format/build.mk
include unwind/build.mk
include interpreters/build.mk
include locks/build.mk
include preload/build.mk
include symbolize/build.mk
include analyze/build.mk
include outside/build.mk
include output/build.mk
include cli/build.mk

TESTS = $(check_PROGRAMS)
AM_TESTS_ENVIRONMENT = export srcdir='$(abs_srcdir)' builddir='$(abs_builddir)';
$(check_PROGRAMS): LDADD = libtesting.a libpreload.a libtools.a $(TOOLS_LIBS) $(CHECK_LIBS)
$(check_PROGRAMS): libtesting.a libpreload.a

# $(call find_package,NAME,MESSAGE): the linker's flags for a package, on the paths that configure had.
find_package = $(or $(shell $(foreach path,PKG_CONFIG_PATH PKG_CONFIG_LIBDIR,$(if $($(path)),$(path)='$($(path))')) \
	$(PKG_CONFIG) --silence-errors --libs $1),$(error $2))

# Name the missing package before the compiler misses its header.
.PHONY: require-check
$(libtesting_a_OBJECTS): | require-check
require-check:
	@: $(CHECK_LIBS)

# Every build checks that the library's contexts link by themselves. `make check-layers` checks all
# the rules of LAYERS, and needs objects built without instrumentation such as --coverage.
layer_checker = \
	scripts/check-layers \
	scripts/layers/facts.awk \
	scripts/layers/link.awk \
	scripts/layers/lint.awk \
	scripts/layers/scan.awk
EXTRA_DIST += $(layer_checker)
CLEANFILES += layers.stamp
all-local: layers.stamp
layers.stamp: $(library_objects) LAYERS $(layer_checker) Makefile
	$(AM_V_GEN)NM='$(NM)' $(srcdir)/scripts/check-layers link $(srcdir) $(library_objects) && touch $@

tool_objects = $(libtools_a_OBJECTS) $(preprof_OBJECTS)
.PHONY: check-layers
check-layers: $(library_objects) $(tool_objects)
	$(AM_V_at)NM='$(NM)' $(srcdir)/scripts/check-layers all $(srcdir) $(library_objects) -- $(tool_objects)

# make bench [BENCH='handler rate --repeats 9']
# The files are named one by one: `make dist` would take the folder's name for this target.
EXTRA_DIST += \
	bench/Garbage.cs \
	bench/api_calls.c \
	bench/async \
	bench/clock.h \
	bench/create_threads.c \
	bench/curves.py \
	bench/dotnet_events \
	bench/empty_handler.c \
	bench/figures.py \
	bench/heap.py \
	bench/interpreters.py \
	bench/load.c \
	bench/make_recording.c \
	bench/outside.py \
	bench/malloc_loop.c \
	bench/page \
	bench/reading.py \
	bench/recording.py \
	bench/resident.c \
	bench/rig.py \
	bench/run \
	bench/runtimes \
	bench/stopwatch.c \
	bench/work.cc \
	bench/work.py \
	bench/work.sql
.PHONY: bench
bench: all
	$(srcdir)/bench/run --build '$(abs_builddir)' $(BENCH)

# Both commands find the library from where they are, so an installed tree can be moved.
AM_CPPFLAGS += -DPP_BIN_TO_LIB='"$(BIN_TO_LIB)"'

# bash loads the completion of a command from the file of that name.
completiondir = $(datadir)/bash-completion/completions
completion_DATA = completions/preprof-run
if TOOLS
completion_DATA += completions/preprof
endif
CLEANFILES += $(completion_DATA)
$(completion_DATA): $(srcdir)/scripts/completion.bash
	$(AM_V_GEN)$(MKDIR_P) completions && cat $(srcdir)/scripts/completion.bash >$@

# For scripts/lint: the sources that the build writes, and the flags that find every header.
.PHONY: generated lint-flags
generated: $(BUILT_SOURCES) config.h
lint-flags:
	$(info $(DEFS) $(filter -D%,$(AM_CPPFLAGS)) -I. -Iinclude -Itests/hosts -isystem '$(abs_builddir)' \
		$(patsubst -I%,-isystem %,$(TOOLS_CFLAGS) $(filter -I/%,$(CURSES_CFLAGS) $(AM_CPPFLAGS))))

# For scripts/fuzz: the program fuzz-NAME is tests/fuzz/NAME.c with libFuzzer.
fuzz-%: $(srcdir)/tests/fuzz/%.c libtesting.a libpreload.a libtools.a
	$(AM_V_CCLD)$(COMPILE) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(TOOLS_LIBS)
