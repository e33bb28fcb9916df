AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) -I$(srcdir)/include -I$(builddir)
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef $(WERROR)
AM_CFLAGS = -std=gnu11 $(WARNINGS) $(TOOLS_CFLAGS) $(SANITIZE)
LDADD = libtools.a $(TOOLS_LIBS)
BUILT_SOURCES =
CLEANFILES =
nodist_libtools_a_SOURCES =
EXTRA_DIST = \
	LICENSE \
	README.md \
	docs \
	examples \
	tests/e2e \
	tests/fuzz \
	tests/hosts \
	tests/programs \
	tests/recordings \
	scripts/build \
	scripts/check-real-programs \
	scripts/completion.bash \
	scripts/demo \
	scripts/fuzz \
	scripts/lint \
	scripts/packages \
	scripts/soak \
	scripts/test

# Code that needs no library, and so serves both the preloaded library and the tools.
freestanding_sources = \
	format/clr_contract.c \
	format/clr_contract.h \
	format/clr_events.c \
	format/clr_events.h \
	format/control.h \
	format/cursor.h \
	format/ipc.c \
	format/ipc.h \
	format/jitdump.h \
	format/jitdump_read.c \
	format/jitdump_write.c \
	format/jitdump_write.h \
	format/nettrace_frame.c \
	format/nettrace_frame.h \
	format/perf_map.c \
	format/perf_map.h \
	format/runtime_events.h \
	format/settings.c \
	format/settings.h \
	format/stream.h \
	format/stream_take.c \
	format/stream_take.h \
	format/stream_write.c \
	format/stream_write.h \
	format/task_records.h \
	unwind/cfi.c \
	unwind/cfi.h \
	unwind/cfi_opcodes.h \
	unwind/code.c \
	unwind/code.h \
	unwind/code_step.c \
	unwind/code_step.h \
	unwind/eh_frame.c \
	unwind/eh_frame.h \
	unwind/expression.c \
	unwind/expression.h \
	unwind/fp_search.c \
	unwind/fp_search.h \
	unwind/hot.h \
	unwind/instruction.h \
	unwind/jit_code.c \
	unwind/jit_code.h \
	unwind/memory.c \
	unwind/memory.h \
	unwind/object.c \
	unwind/object.h \
	unwind/quick_rule.c \
	unwind/quick_rule.h \
	unwind/rule.c \
	unwind/rule.h \
	unwind/step.c \
	unwind/step.h \
	unwind/table_step.c \
	unwind/table_step.h \
	unwind/trace.c \
	unwind/trace.h \
	unwind/unwind.c \
	unwind/unwind.h \
	unwind/x86_64.c \
	unwind/x86_64.h \
	unwind/x86_64_instruction.c

noinst_LIBRARIES = libtools.a
libtools_a_SOURCES = $(freestanding_sources) \
	format/nettrace.c \
	format/nettrace.h \
	format/perf_data.c \
	format/perf_data.h \
	format/stream_read.c \
	format/stream_read.h \
	analyze/address_map.c \
	analyze/address_map.h \
	analyze/address_numbers.c \
	analyze/address_numbers.h \
	analyze/archive.c \
	analyze/archive.h \
	analyze/async.c \
	analyze/async.h \
	analyze/async_api.c \
	analyze/async_dotnet.c \
	analyze/async_names.c \
	analyze/async_names.h \
	analyze/call_tree.c \
	analyze/call_tree.h \
	analyze/comparison.c \
	analyze/comparison.h \
	analyze/dotnet.h \
	analyze/dotnet_gc.c \
	analyze/dotnet_jit.c \
	analyze/dotnet_tasks.c \
	analyze/dotnet_tasks.h \
	analyze/event_source.c \
	analyze/event_source.h \
	analyze/filter.c \
	analyze/filter.h \
	analyze/gc_log.c \
	analyze/gc_log.h \
	analyze/gc_stats.c \
	analyze/gc_stats.h \
	analyze/hash.h \
	analyze/health.c \
	analyze/health.h \
	analyze/health_words.c \
	analyze/health_words.h \
	analyze/image.c \
	analyze/image.h \
	analyze/image_events.c \
	analyze/image_repeats.c \
	analyze/inputs.c \
	analyze/inputs.h \
	analyze/jit_frames.c \
	analyze/jit_frames.h \
	analyze/jit_names.c \
	analyze/jit_names.h \
	analyze/jit_stats.c \
	analyze/jit_stats.h \
	analyze/load.c \
	analyze/load.h \
	analyze/matching.c \
	analyze/matching.h \
	analyze/moment.c \
	analyze/moment.h \
	analyze/naming.c \
	analyze/nettrace_input.c \
	analyze/nettrace_input.h \
	analyze/noise.c \
	analyze/noise.h \
	analyze/passes.h \
	analyze/processes.c \
	analyze/profile.c \
	analyze/profile.h \
	analyze/recording.c \
	analyze/recording.h \
	analyze/reshape.c \
	analyze/runtime_frames.c \
	analyze/sample.c \
	analyze/sample.h \
	analyze/scratch.c \
	analyze/scratch.h \
	analyze/stacks.c \
	analyze/stacks.h \
	analyze/state_rules.c \
	analyze/state_rules.h \
	analyze/states.c \
	analyze/states.h \
	analyze/stitch.c \
	analyze/stitch.h \
	analyze/stream_input.c \
	analyze/stream_input.h \
	analyze/tally.c \
	analyze/tally.h \
	analyze/totals.c \
	analyze/totals.h \
	analyze/units.c \
	analyze/units.h \
	analyze/waits.c \
	analyze/waits.h \
	output/archive.c \
	output/archive.h \
	output/diff.h \
	output/diff_json.c \
	output/diff_page.c \
	output/diff_text.c \
	output/exporter.h \
	output/figures.c \
	output/figures.h \
	output/file.c \
	output/file.h \
	output/folded.c \
	output/gc_view.c \
	output/gc_view.h \
	output/head.c \
	output/head.h \
	output/html.c \
	output/html_events.c \
	output/html_events.h \
	output/jit_view.c \
	output/jit_view.h \
	output/json.c \
	output/json.h \
	output/page.c \
	output/page.h \
	output/page_files.c \
	output/page_files.h \
	output/perf.c \
	output/perf_places.c \
	output/perf_places.h \
	output/pprof.c \
	output/rows.c \
	output/rows.h \
	output/source_lines.c \
	output/source_lines.h \
	output/speedscope.c \
	output/string_table.c \
	output/string_table.h \
	output/table.c \
	output/table.h \
	output/text.c \
	output/text.h \
	output/tree.c \
	output/tree.h \
	output/view.h \
	output/view_callers.c \
	output/view_functions.c \
	output/view_lines.c \
	output/view_modules.c \
	output/view_processes.c \
	output/view_threads.c \
	output/view_tree.c \
	symbolize/binary.h \
	symbolize/debug_info.c \
	symbolize/debug_info.h \
	symbolize/debuginfod.c \
	symbolize/debuginfod.h \
	symbolize/die_code.c \
	symbolize/die_code.h \
	symbolize/die_names.c \
	symbolize/die_names.h \
	symbolize/elf_file.c \
	symbolize/elf_file.h \
	symbolize/extents.c \
	symbolize/extents.h \
	symbolize/loading.c \
	symbolize/loading.h \
	symbolize/locate.c \
	symbolize/locate.h \
	symbolize/names.c \
	symbolize/names.h \
	symbolize/plt.c \
	symbolize/plt.h \
	symbolize/ranges.c \
	symbolize/ranges.h \
	symbolize/status.c \
	symbolize/symbolize.c \
	symbolize/symbolize.h \
	symbolize/symtab.c \
	symbolize/symtab.h \
	symbolize/unpack.c \
	symbolize/unpack.h \
	output/exporters.def

bin_PROGRAMS = preprof
preprof_SOURCES = \
	cli/archive.c \
	cli/capture.c \
	cli/capture.h \
	cli/child.c \
	cli/child.h \
	cli/collect.c \
	cli/command.c \
	cli/command.h \
	cli/diff.c \
	cli/export.c \
	cli/gc.c \
	cli/info.c \
	cli/jit.c \
	cli/library.c \
	cli/library.h \
	cli/main.c \
	cli/peer.c \
	cli/peer.h \
	cli/ps.c \
	cli/reading.c \
	cli/reading.h \
	cli/record.c \
	cli/record_options.c \
	cli/record_options.h \
	cli/record_summary.c \
	cli/record_summary.h \
	cli/report.c \
	cli/sockets.c \
	cli/sockets.h \
	cli/witness.c \
	cli/witness.h \
	cli/commands.def

# The library is linked as a program is, since it has no versions and nothing links against it.
preloaddir = $(libdir)
preload_PROGRAMS = libpreprof.so
libpreprof_so_SOURCES = $(freestanding_sources) \
	preload/altstack.c \
	preload/annotate.c \
	preload/annotate.h \
	preload/api.c \
	preload/api.h \
	preload/api_code.c \
	preload/api_tasks.c \
	preload/bytes.c \
	preload/capture.c \
	preload/capture.h \
	preload/census.c \
	preload/census.h \
	preload/clock.c \
	preload/code.c \
	preload/code.h \
	preload/control.c \
	preload/credentials.c \
	preload/credentials.h \
	preload/engine.c \
	preload/engine.h \
	preload/env.c \
	preload/env.h \
	preload/events.c \
	preload/events.h \
	preload/exec.c \
	preload/exit.c \
	preload/family.h \
	preload/file.c \
	preload/file.h \
	preload/fork.c \
	preload/glibc.h \
	preload/handler.c \
	preload/handler.h \
	preload/host_action.h \
	preload/jitdump_file.c \
	preload/jitdump_file.h \
	preload/ledger.c \
	preload/ledger.h \
	preload/lifetime.c \
	preload/lifetime.h \
	preload/listener.c \
	preload/listener.h \
	preload/mappings.c \
	preload/mappings.h \
	preload/module_table.h \
	preload/modules.c \
	preload/modules.h \
	preload/next.c \
	preload/next.h \
	preload/outbox.c \
	preload/outbox.h \
	preload/outside.c \
	preload/outside.h \
	preload/pass.c \
	preload/pass.h \
	preload/perf_event.c \
	preload/perf_event.h \
	preload/proc_threads.c \
	preload/proc_threads.h \
	preload/process.c \
	preload/process.h \
	preload/retention.c \
	preload/retention.h \
	preload/rotation.c \
	preload/sampler.c \
	preload/sampler.h \
	preload/samples.c \
	preload/samples.h \
	preload/sandbox.c \
	preload/sandbox.h \
	preload/seccomp.c \
	preload/seccomp.h \
	preload/service.c \
	preload/service.h \
	preload/signal_actions.c \
	preload/signal_forward.c \
	preload/signal_masks.c \
	preload/signals.h \
	preload/sink.c \
	preload/sink.h \
	preload/sources.c \
	preload/sources.h \
	preload/spans.c \
	preload/spans.h \
	preload/start.c \
	preload/sys.c \
	preload/sys.h \
	preload/syscall.c \
	preload/task_stack.h \
	preload/task_table.c \
	preload/task_table.h \
	preload/text.c \
	preload/text.h \
	preload/thread.c \
	preload/thread.h \
	preload/throttle.c \
	preload/timer_threads.c \
	preload/unload.c \
	preload/wall.c \
	preload/wall.h \
	preload/warm.c \
	preload/x86_64.c \
	preload/x86_64.h \
	preload/runtimes/code_table.c \
	preload/runtimes/code_table.h \
	preload/runtimes/coreclr.c \
	preload/runtimes/coreclr_state.c \
	preload/runtimes/cpython.c \
	preload/runtimes/cpython_fork.c \
	preload/runtimes/discover.c \
	preload/runtimes/discover.h \
	preload/runtimes/eventpipe.c \
	preload/runtimes/eventpipe_setup.c \
	preload/runtimes/eventpipe_setup.h \
	preload/runtimes/follow.c \
	preload/runtimes/follow.h \
	preload/runtimes/hotspot.c \
	preload/runtimes/hotspot_method.c \
	preload/runtimes/hotspot_method.h \
	preload/runtimes/jvmti.h \
	preload/runtimes/mono.c \
	preload/runtimes/node.c \
	preload/runtimes/peek.c \
	preload/runtimes/peek.h \
	preload/runtimes/v8_builtins.c \
	preload/runtimes/v8_builtins.h \
	preload/services.def
# Its own flags come last: fortified calls and canaries would need libc where it must not be used.
libpreprof_so_CFLAGS = -std=gnu11 $(WARNINGS) -fPIC -fvisibility=hidden -ftls-model=initial-exec \
	-fasynchronous-unwind-tables -fno-plt -ffunction-sections
libpreprof_so_LDFLAGS = -shared -Wl,-z,now,-z,defs,-z,nodelete,--gc-sections,-Bsymbolic-functions \
	-Wl,--version-script=$(srcdir)/preload/exports.map
libpreprof_so_LDADD =
EXTRA_libpreprof_so_DEPENDENCIES = $(srcdir)/preload/exports.map
$(libpreprof_so_OBJECTS): override CFLAGS += -fno-stack-protector -U_FORTIFY_SOURCE
EXTRA_DIST += preload/exports.map

dist_bin_SCRIPTS = scripts/preprof-run
include_HEADERS = include/preprof.h
dist_man_MANS = \
	man/libpreprof.7 \
	man/preprof-archive.1 \
	man/preprof-collect.1 \
	man/preprof-diff.1 \
	man/preprof-export.1 \
	man/preprof-gc.1 \
	man/preprof-info.1 \
	man/preprof-jit.1 \
	man/preprof-ps.1 \
	man/preprof-record.1 \
	man/preprof-report.1 \
	man/preprof-run.1 \
	man/preprof.1 \
	man/preprof.3

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = preprof.pc

check_LIBRARIES = libtesting.a
libtesting_a_SOURCES = \
	tests/unit/support/built.c \
	tests/unit/support/built.h \
	tests/unit/support/live_stack.c \
	tests/unit/support/live_stack.h \
	tests/unit/support/made_garbage.c \
	tests/unit/support/made_process.c \
	tests/unit/support/made_process.h \
	tests/unit/support/main.c \
	tests/unit/support/testing.h \
	tests/unit/support/trace_writer.c \
	tests/unit/support/trace_writer.h
check_PROGRAMS = \
	tests/unit/test_analyze \
	tests/unit/test_async_names \
	tests/unit/test_clr_contract \
	tests/unit/test_code_files \
	tests/unit/test_cursor \
	tests/unit/test_dotnet_tasks \
	tests/unit/test_gc_stats \
	tests/unit/test_ipc \
	tests/unit/test_jit_code \
	tests/unit/test_jit_names \
	tests/unit/test_jitdump_write \
	tests/unit/test_nettrace \
	tests/unit/test_noise \
	tests/unit/test_settings \
	tests/unit/test_spans \
	tests/unit/test_states \
	tests/unit/test_stitch \
	tests/unit/test_stream_read \
	tests/unit/test_symbol_files \
	tests/unit/test_symbol_names \
	tests/unit/test_symbolize \
	tests/unit/test_unwind_decoders \
	tests/unit/test_unwind_live \
	tests/unit/test_unwind_made \
	tests/unit/test_unwind_system
TESTS = $(check_PROGRAMS)
AM_TESTS_ENVIRONMENT = export srcdir='$(abs_srcdir)' builddir='$(abs_builddir)';
$(check_PROGRAMS): LDADD = libtesting.a libtools.a $(TOOLS_LIBS) $(CHECK_LIBS)
$(check_PROGRAMS): libtesting.a

# The names of the system calls come from the kernel's headers.
BUILT_SOURCES += analyze/syscalls.def
CLEANFILES += analyze/syscalls.def
analyze/sample.$(OBJEXT): analyze/syscalls.def
analyze/syscalls.def:
	$(AM_V_GEN)$(MKDIR_P) analyze && echo '#include <asm/unistd.h>' | $(CC) -E -dM - | \
		sed -n 's/^.define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/[\2] = "\1",/p' >$@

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
	bench/load.c \
	bench/make_recording.c \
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

# The pprof export's generated code.
pprof_generated = output/pprof.pb-c.c output/pprof.pb-c.h
nodist_libtools_a_SOURCES += $(pprof_generated)
BUILT_SOURCES += $(pprof_generated)
CLEANFILES += $(pprof_generated)
EXTRA_DIST += output/pprof.proto

output/pprof.pb-c.c: $(srcdir)/output/pprof.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir) --c_out=. $(srcdir)/output/pprof.proto
output/pprof.pb-c.h: output/pprof.pb-c.c ;
output/pprof.$(OBJEXT): output/pprof.pb-c.h

# The page's sources, which the assembler puts into page_files.o. The compiler does not see them.
page_files = \
	output/page/body.html \
	output/page/layout.css \
	output/page/theme.css \
	output/page/boxes.js \
	output/page/data.js \
	output/page/diff.js \
	output/page/dom.js \
	output/page/flame.js \
	output/page/functions.js \
	output/page/health.js \
	output/page/labels.js \
	output/page/lanes.js \
	output/page/model.js \
	output/page/profile.js \
	output/page/range.js \
	output/page/runtime.js \
	output/page/samples.js \
	output/page/shell.js \
	output/page/state.js \
	output/page/table.js \
	output/page/timeline.js \
	output/page/tree.js \
	output/page/units.js
output/page_files.$(OBJEXT): $(page_files)
EXTRA_DIST += $(page_files) output/page/eslint.config.mjs output/page/tsconfig.json \
	output/page/package.json output/page/package-lock.json

# Both commands find the library from where they are, so an installed tree can be moved.
AM_CPPFLAGS += -DPP_BIN_TO_LIB='"$(BIN_TO_LIB)"'

# The build tree gets a preprof-run of its own, beside the library.
noinst_SCRIPTS = preprof-run
CLEANFILES += preprof-run
preprof-run: $(srcdir)/scripts/preprof-run config.status
	$(AM_V_GEN)sed -e 's|^preprof_bin_to_lib=.*|preprof_bin_to_lib="$(BIN_TO_LIB)"|' \
		-e 's|^preprof_version=.*|preprof_version=$(VERSION)|' \
		$(srcdir)/scripts/preprof-run >$@ && chmod +x $@
install-exec-hook: preprof-run
	$(INSTALL_SCRIPT) preprof-run '$(DESTDIR)$(bindir)/preprof-run'

# bash loads the completion of a command from the file of that name.
completiondir = $(datadir)/bash-completion/completions
completion_DATA = completions/preprof completions/preprof-run
CLEANFILES += $(completion_DATA)
$(completion_DATA): $(srcdir)/scripts/completion.bash
	$(AM_V_GEN)$(MKDIR_P) completions && cat $(srcdir)/scripts/completion.bash >$@

# For scripts/lint: the sources that the build writes, and the flags that find every header.
.PHONY: generated lint-flags
generated: $(BUILT_SOURCES) config.h
lint-flags:
	$(info $(DEFS) $(filter -D%,$(AM_CPPFLAGS)) -I. -Iinclude -Itests/hosts -isystem '$(abs_builddir)' \
		$(patsubst -I%,-isystem %,$(TOOLS_CFLAGS) $(filter -I/%,$(AM_CPPFLAGS))))

# For scripts/fuzz: the program fuzz-NAME is tests/fuzz/NAME.c with libFuzzer.
fuzz-%: $(srcdir)/tests/fuzz/%.c libtesting.a libtools.a
	$(AM_V_CCLD)$(COMPILE) -fsanitize=fuzzer -o $@ $^ $(TOOLS_LIBS)
