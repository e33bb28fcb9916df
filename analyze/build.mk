libtools_a_SOURCES += \
	analyze/base/address_numbers.c \
	analyze/base/address_numbers.h \
	analyze/base/common.h \
	analyze/base/moment.c \
	analyze/base/moment.h \
	analyze/base/stacks.c \
	analyze/base/stacks.h \
	analyze/base/tally.c \
	analyze/base/tally.h \
	analyze/base/temp_dir.c \
	analyze/base/temp_dir.h \
	analyze/base/units.c \
	analyze/base/units.h \
	analyze/diff/comparison.c \
	analyze/diff/comparison.h \
	analyze/diff/matching.c \
	analyze/diff/matching.h \
	analyze/diff/noise.c \
	analyze/diff/noise.h \
	analyze/input/archive.c \
	analyze/input/archive.h \
	analyze/input/inputs.c \
	analyze/input/inputs.h \
	analyze/input/load.c \
	analyze/input/load.h \
	analyze/input/nettrace_input.c \
	analyze/input/nettrace_input.h \
	analyze/input/stream_input.c \
	analyze/input/stream_input.h \
	analyze/model/address_map.c \
	analyze/model/address_map.h \
	analyze/model/image.c \
	analyze/model/image.h \
	analyze/model/image_repeats.c \
	analyze/model/image_repeats.h \
	analyze/model/image_replay.c \
	analyze/model/image_replay.h \
	analyze/model/kind.c \
	analyze/model/kind.h \
	analyze/model/load_options.h \
	analyze/model/profile.c \
	analyze/model/profile.h \
	analyze/model/recording.c \
	analyze/model/recording.h \
	analyze/model/sample.c \
	analyze/model/sample.h \
	analyze/passes/async.c \
	analyze/passes/async.h \
	analyze/passes/async_api.c \
	analyze/passes/async_api.h \
	analyze/passes/async_dotnet.c \
	analyze/passes/async_dotnet.h \
	analyze/passes/async_image.h \
	analyze/passes/filter.c \
	analyze/passes/filter.h \
	analyze/passes/naming.c \
	analyze/passes/naming.h \
	analyze/passes/pipeline.c \
	analyze/passes/pipeline.h \
	analyze/passes/processes.c \
	analyze/passes/processes.h \
	analyze/passes/reshape.c \
	analyze/passes/reshape.h \
	analyze/passes/runtime_frames.c \
	analyze/passes/runtime_frames.h \
	analyze/passes/states.c \
	analyze/passes/states.h \
	analyze/passes/stitch.c \
	analyze/passes/stitch.h \
	analyze/runtimes/async_names.c \
	analyze/runtimes/async_names.h \
	analyze/runtimes/dotnet_event.h \
	analyze/runtimes/dotnet_gc.c \
	analyze/runtimes/dotnet_gc.h \
	analyze/runtimes/dotnet_jit.c \
	analyze/runtimes/dotnet_jit.h \
	analyze/runtimes/dotnet_tasks.c \
	analyze/runtimes/dotnet_tasks.h \
	analyze/runtimes/event_selection.c \
	analyze/runtimes/event_selection.h \
	analyze/runtimes/gc_events.c \
	analyze/runtimes/gc_events.h \
	analyze/runtimes/gc_log.c \
	analyze/runtimes/gc_log.h \
	analyze/runtimes/jit_events.h \
	analyze/runtimes/jit_frames.c \
	analyze/runtimes/jit_frames.h \
	analyze/runtimes/jit_names.c \
	analyze/runtimes/jit_names.h \
	analyze/runtimes/state_rules.c \
	analyze/runtimes/state_rules.h \
	analyze/stats/call_tree.c \
	analyze/stats/call_tree.h \
	analyze/stats/gc_stats.c \
	analyze/stats/gc_stats.h \
	analyze/stats/health.c \
	analyze/stats/health.h \
	analyze/stats/jit_stats.c \
	analyze/stats/jit_stats.h \
	analyze/stats/totals.c \
	analyze/stats/totals.h \
	analyze/stats/waits.c \
	analyze/stats/waits.h

check_PROGRAMS += \
	tests/unit/analyze/test_analyze \
	tests/unit/analyze/test_async_names \
	tests/unit/analyze/test_dotnet_tasks \
	tests/unit/analyze/test_gc_stats \
	tests/unit/analyze/test_jit_names \
	tests/unit/analyze/test_noise \
	tests/unit/analyze/test_states \
	tests/unit/analyze/test_stitch

# The names of the system calls come from the kernel's headers.
BUILT_SOURCES += analyze/syscalls.def
CLEANFILES += analyze/syscalls.def
analyze/model/sample.$(OBJEXT): analyze/syscalls.def
analyze/syscalls.def:
	$(AM_V_GEN)$(MKDIR_P) analyze && echo '#include <asm/unistd.h>' | $(CC) -E -dM - | \
		sed -n 's/^.define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/[\2] = "\1",/p' >$@
