libtools_a_SOURCES += \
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
	analyze/waits.h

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
analyze/sample.$(OBJEXT): analyze/syscalls.def
analyze/syscalls.def:
	$(AM_V_GEN)$(MKDIR_P) analyze && echo '#include <asm/unistd.h>' | $(CC) -E -dM - | \
		sed -n 's/^.define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/[\2] = "\1",/p' >$@
