libtools_a_SOURCES += \
	outside/arch/arch.h \
	outside/hotspot/generated.c \
	outside/hotspot/generated.h \
	outside/hotspot/nmethod.c \
	outside/hotspot/nmethod.h \
	outside/hotspot/routines.c \
	outside/hotspot/routines.h \
	outside/options.h \
	outside/outside.c \
	outside/outside.h \
	outside/perf/events.c \
	outside/perf/events.h \
	outside/perf/records.c \
	outside/perf/records.h \
	outside/perf/rings.c \
	outside/perf/rings.h \
	outside/proc/clock.h \
	outside/proc/files.c \
	outside/proc/files.h \
	outside/proc/memory.c \
	outside/proc/memory.h \
	outside/proc/task.c \
	outside/proc/task.h \
	outside/record/image_file.c \
	outside/record/image_file.h \
	outside/record/old_pieces.c \
	outside/record/old_pieces.h \
	outside/refusal.c \
	outside/refusal.h \
	outside/rounds/perf_news.c \
	outside/rounds/perf_news.h \
	outside/rounds/roster.c \
	outside/rounds/roster.h \
	outside/rounds/rounds.c \
	outside/rounds/rounds.h \
	outside/runtimes/code_source.c \
	outside/runtimes/code_source.h \
	outside/runtimes/dotnet_names.c \
	outside/runtimes/dotnet_names.h \
	outside/runtimes/dotnet_switch.c \
	outside/runtimes/dotnet_switch.h \
	outside/runtimes/jit_follower.c \
	outside/runtimes/jit_follower.h \
	outside/runtimes/process_view.c \
	outside/runtimes/process_view.h \
	outside/sampling/calls.c \
	outside/sampling/calls.h \
	outside/sampling/cpu_time.c \
	outside/sampling/cpu_time.h \
	outside/sampling/description.c \
	outside/sampling/description.h \
	outside/sampling/image.c \
	outside/sampling/image.h \
	outside/sampling/image_log.c \
	outside/sampling/image_log.h \
	outside/sampling/interpreted.c \
	outside/sampling/interpreted.h \
	outside/sampling/jit_code.c \
	outside/sampling/jit_code.h \
	outside/sampling/lock_waits.c \
	outside/sampling/lock_waits.h \
	outside/sampling/model.h \
	outside/sampling/snapshot.c \
	outside/sampling/snapshot.h \
	outside/sampling/stacks.c \
	outside/sampling/stacks.h \
	outside/sampling/stop_hazards.c \
	outside/sampling/stop_hazards.h \
	outside/sampling/stop_timing.c \
	outside/sampling/stop_timing.h \
	outside/sampling/visit.c \
	outside/sampling/visit.h \
	outside/sampling/waits.c \
	outside/sampling/waits.h \
	outside/space/binary.c \
	outside/space/binary.h \
	outside/space/binary_copies.c \
	outside/space/binary_copies.h \
	outside/space/binary_source.c \
	outside/space/binary_source.h \
	outside/space/code_map.c \
	outside/space/code_map.h \
	outside/space/truncation.c \
	outside/space/truncation.h \
	outside/stop/completion.c \
	outside/stop/completion.h \
	outside/stop/detour.c \
	outside/stop/detour.h \
	outside/stop/privileged_exec.c \
	outside/stop/privileged_exec.h \
	outside/stop/procfs.c \
	outside/stop/procfs.h \
	outside/stop/reaper.c \
	outside/stop/reaper.h \
	outside/stop/recall.c \
	outside/stop/recall.h \
	outside/stop/remainder.c \
	outside/stop/remainder.h \
	outside/stop/restart.c \
	outside/stop/restart.h \
	outside/stop/seize.c \
	outside/stop/seize.h \
	outside/stop/stop_kinds.h \
	outside/stop/stopper.c \
	outside/stop/stopper.h

if AARCH64
libtools_a_SOURCES += \
	outside/arch/aarch64/stub.c \
	outside/arch/aarch64/tracee.c \
	outside/arch/aarch64/types.h
endif

if X86_64
libtools_a_SOURCES += \
	outside/arch/x86_64/stub.c \
	outside/arch/x86_64/tracee.c \
	outside/arch/x86_64/types.h
endif

check_PROGRAMS += \
	tests/unit/outside/test_generated_code \
	tests/unit/outside/test_code_map \
	tests/unit/outside/test_cpu_time \
	tests/unit/outside/test_perf_records \
	tests/unit/outside/test_proc_lines \
	tests/unit/outside/test_remote_memory \
	tests/unit/outside/test_stopped_transfers \
	tests/unit/outside/test_stopped_waits \
	tests/unit/outside/test_stopper
