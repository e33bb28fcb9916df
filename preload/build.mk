# These use no libc, and so can also be linked into the unit tests.
libc_free_sources = \
	preload/blocking/credentials.c \
	preload/blocking/credentials.h \
	preload/blocking/files.c \
	preload/blocking/files.h \
	preload/blocking/jit_code.c \
	preload/blocking/jit_code.h \
	preload/blocking/lock.c \
	preload/blocking/lock.h \
	preload/blocking/mailbox.c \
	preload/blocking/mailbox.h \
	preload/blocking/origin.c \
	preload/blocking/origin.h \
	preload/blocking/run_folder.c \
	preload/blocking/run_folder.h \
	preload/blocking/sys.h \
	preload/blocking/thread_pool.c \
	preload/blocking/thread_pool.h \
	preload/blocking/unload_guard.c \
	preload/blocking/unload_guard.h \
	preload/sampler/binaries/module_file.c \
	preload/sampler/binaries/module_file.h \
	preload/sampler/binaries/module_tables.c \
	preload/sampler/binaries/module_tables.h \
	preload/sampler/binaries/unwind_tables.c \
	preload/sampler/binaries/unwind_tables.h \
	preload/sampler/copies/copy.c \
	preload/sampler/copies/copy.h \
	preload/sampler/copies/rescue.c \
	preload/sampler/demand/demand.c \
	preload/sampler/demand/demand.h \
	preload/sampler/disk/brokered.c \
	preload/sampler/disk/brokered.h \
	preload/sampler/disk/file.c \
	preload/sampler/disk/file.h \
	preload/sampler/disk/jitdump.c \
	preload/sampler/disk/jitdump.h \
	preload/sampler/disk/release.c \
	preload/sampler/disk/release.h \
	preload/sampler/disk/retention.c \
	preload/sampler/disk/retention.h \
	preload/sampler/disk/rotation.c \
	preload/sampler/engines/auto.c \
	preload/sampler/engines/auto.h \
	preload/sampler/engines/choice.c \
	preload/sampler/engines/choice.h \
	preload/sampler/engines/engine.c \
	preload/sampler/engines/engine.h \
	preload/sampler/engines/perf_event.c \
	preload/sampler/engines/perf_event.h \
	preload/sampler/engines/survey.c \
	preload/sampler/engines/survey.h \
	preload/sampler/engines/thread_engine.h \
	preload/sampler/live/listener.c \
	preload/sampler/live/listener.h \
	preload/sampler/live/outbox.c \
	preload/sampler/live/outbox.h \
	preload/sampler/live/server.c \
	preload/sampler/live/session.c \
	preload/sampler/live/session.h \
	preload/sampler/main/jobs.c \
	preload/sampler/main/jobs.h \
	preload/sampler/main/round.c \
	preload/sampler/main/round.h \
	preload/sampler/main/sampler.c \
	preload/sampler/main/sampler.h \
	preload/sampler/proc/cpu_time.c \
	preload/sampler/proc/cpu_time.h \
	preload/sampler/proc/mappings.c \
	preload/sampler/proc/mappings.h \
	preload/sampler/proc/memory.c \
	preload/sampler/proc/memory.h \
	preload/sampler/proc/threads.c \
	preload/sampler/proc/threads.h \
	preload/sampler/record/catalog.c \
	preload/sampler/record/catalog.h \
	preload/sampler/record/functions.c \
	preload/sampler/record/no_heap.c \
	preload/sampler/record/obstacle.c \
	preload/sampler/record/obstacle.h \
	preload/sampler/record/queued.c \
	preload/sampler/record/queued.h \
	preload/sampler/record/sink.c \
	preload/sampler/record/sink.h \
	preload/sampler/record/sink_set.c \
	preload/sampler/record/sink_set.h \
	preload/sampler/record/sinks.c \
	preload/sampler/record/sinks.h \
	preload/sampler/record/tasks.c \
	preload/sampler/record/thread_log.c \
	preload/sampler/record/thread_log.h \
	preload/sampler/record/title.c \
	preload/sampler/record/title.h \
	preload/sampler/rights/assume.c \
	preload/sampler/rights/assume.h \
	preload/sampler/rights/confine.c \
	preload/sampler/rights/confine.h \
	preload/sampler/rights/surroundings.c \
	preload/sampler/rights/surroundings.h \
	preload/sampler/rights/watch.c \
	preload/sampler/rights/watch.h \
	preload/sampler/runtimes/code_file.c \
	preload/sampler/runtimes/code_file.h \
	preload/sampler/runtimes/code_file_search.c \
	preload/sampler/runtimes/coreclr_threads.c \
	preload/sampler/runtimes/eventpipe.c \
	preload/sampler/runtimes/gdb_jit.c \
	preload/sampler/runtimes/gdb_jit.h \
	preload/sampler/runtimes/jit_list.c \
	preload/sampler/runtimes/jit_list.h \
	preload/sampler/runtimes/jit_object.c \
	preload/sampler/runtimes/jit_object.h \
	preload/sampler/runtimes/local_symbol.c \
	preload/sampler/runtimes/local_symbol.h \
	preload/sampler/runtimes/prefault.c \
	preload/sampler/scan/adopt.c \
	preload/sampler/scan/adopt.h \
	preload/sampler/scan/memory_lock.c \
	preload/sampler/scan/memory_lock.h \
	preload/sampler/scan/thread_scan.c \
	preload/sampler/scan/thread_scan.h \
	preload/sampler/wall/lock_waits.c \
	preload/sampler/wall/lock_waits.h \
	preload/sampler/wall/probe.c \
	preload/sampler/wall/probe.h \
	preload/sampler/wall/throttle.c \
	preload/sampler/wall/wall.c \
	preload/sampler/wall/wall.h \
	preload/signal_safe/annotators/coreclr.c \
	preload/signal_safe/annotators/coreclr.h \
	preload/signal_safe/annotators/interpreters.c \
	preload/signal_safe/annotators/interpreters.h \
	preload/signal_safe/annotators/held_locks.c \
	preload/signal_safe/annotators/held_locks.h \
	preload/signal_safe/annotators/tasks.c \
	preload/signal_safe/annotators/tasks.h \
	preload/signal_safe/annotators/v8.c \
	preload/signal_safe/annotators/v8.h \
	preload/signal_safe/annotators/v8_step.c \
	preload/signal_safe/annotators/v8_step.h \
	preload/signal_safe/arch/arch.h \
	preload/signal_safe/base/clock.c \
	preload/signal_safe/base/clock.h \
	preload/signal_safe/base/fault_guard.c \
	preload/signal_safe/base/fault_guard.h \
	preload/signal_safe/base/link_maps.c \
	preload/signal_safe/base/link_maps.h \
	preload/signal_safe/base/loaded_object.h \
	preload/signal_safe/base/loader.c \
	preload/signal_safe/base/loader.h \
	preload/signal_safe/base/memory.c \
	preload/signal_safe/base/memory.h \
	preload/signal_safe/base/rtld.c \
	preload/signal_safe/base/rtld.h \
	preload/signal_safe/base/sampler_stack.c \
	preload/signal_safe/base/sampler_stack.h \
	preload/signal_safe/base/seccomp_gate.c \
	preload/signal_safe/base/seccomp_gate.h \
	preload/signal_safe/base/sys.c \
	preload/signal_safe/base/sys.h \
	preload/signal_safe/base/syscalls.def \
	preload/signal_safe/capture/annotate.c \
	preload/signal_safe/capture/annotate.h \
	preload/signal_safe/capture/capture.c \
	preload/signal_safe/capture/capture.h \
	preload/signal_safe/capture/runtime_steps.c \
	preload/signal_safe/capture/runtime_steps.h \
	preload/signal_safe/handler/deliver.c \
	preload/signal_safe/handler/deliver.h \
	preload/signal_safe/handler/forward.c \
	preload/signal_safe/handler/forward.h \
	preload/signal_safe/handler/handler.c \
	preload/signal_safe/handler/handler.h \
	preload/signal_safe/handler/restart.c \
	preload/signal_safe/handler/restart.h \
	preload/signal_safe/handler/stand_in.c \
	preload/signal_safe/handler/stand_in.h \
	preload/signal_safe/handler/would_wait.c \
	preload/signal_safe/handler/would_wait.h \
	preload/signal_safe/pure/bpf.c \
	preload/signal_safe/pure/bpf.h \
	preload/signal_safe/pure/mask.c \
	preload/signal_safe/pure/mask.h \
	preload/signal_safe/pure/preemption.c \
	preload/signal_safe/pure/preemption.h \
	preload/signal_safe/pure/task_status.c \
	preload/signal_safe/pure/task_status.h \
	preload/signal_safe/pure/tick_phases.h \
	preload/signal_safe/pure/weight.c \
	preload/signal_safe/pure/weight.h \
	preload/signal_safe/state/component.c \
	preload/signal_safe/state/component.h \
	preload/signal_safe/state/counters.c \
	preload/signal_safe/state/counters.h \
	preload/signal_safe/state/file_tables.c \
	preload/signal_safe/state/file_tables.h \
	preload/signal_safe/state/host_signals.c \
	preload/signal_safe/state/host_signals.h \
	preload/signal_safe/state/modules.c \
	preload/signal_safe/state/modules.h \
	preload/signal_safe/state/own_waits.c \
	preload/signal_safe/state/own_waits.h \
	preload/signal_safe/state/plan.c \
	preload/signal_safe/state/plan.h \
	preload/signal_safe/state/process.c \
	preload/signal_safe/state/process.h \
	preload/signal_safe/state/record_queue.c \
	preload/signal_safe/state/record_queue.h \
	preload/signal_safe/state/rights.c \
	preload/signal_safe/state/rights.h \
	preload/signal_safe/state/runtimes.c \
	preload/signal_safe/state/runtimes.h \
	preload/signal_safe/state/sample_buffer.c \
	preload/signal_safe/state/sample_buffer.h \
	preload/signal_safe/state/task_stack.h \
	preload/signal_safe/state/task_table.c \
	preload/signal_safe/state/task_table.h \
	preload/signal_safe/state/thread.c \
	preload/signal_safe/state/thread.h \
	preload/signal_safe/state/thread_name.c \
	preload/signal_safe/state/thread_name.h \
	preload/signal_safe/state/thread_table.c \
	preload/signal_safe/state/thread_table.h \
	preload/signal_safe/state/timer.c \
	preload/signal_safe/state/timer.h \
	preload/signal_safe/state/wake.c \
	preload/signal_safe/state/wake.h \
	preload/signal_safe/state/wall_schedule.c \
	preload/signal_safe/state/wall_schedule.h

if X86_64
libc_free_sources += \
	preload/signal_safe/arch/x86_64/context.c \
	preload/signal_safe/arch/x86_64/entry.c \
	preload/signal_safe/arch/x86_64/go_entry.c \
	preload/signal_safe/arch/x86_64/inline.h
endif
if AARCH64
libc_free_sources += \
	preload/signal_safe/arch/aarch64/context.c \
	preload/signal_safe/arch/aarch64/entry.c \
	preload/signal_safe/arch/aarch64/first_argument.c \
	preload/signal_safe/arch/aarch64/first_argument.h \
	preload/signal_safe/arch/aarch64/go_entry.c \
	preload/signal_safe/arch/aarch64/frame.c \
	preload/signal_safe/arch/aarch64/inline.h
# libgcc's atomics ask libc what the CPU has.
cpu_library_flags = -mno-outline-atomics
endif

# The library is linked as a program is, since it has no versions and nothing links against it.
# Host code that has no state and calls no runtime, so that unit tests can link it.
table_sources = \
	preload/host/runtimes/v8_heap.c \
	preload/host/runtimes/v8_heap.h \
	preload/host/runtimes/v8_source.c \
	preload/host/runtimes/v8_source.h

preloaddir = $(libdir)
preload_PROGRAMS = libpreprof.so
libpreprof_so_SOURCES = $(freestanding_sources) $(libc_free_sources) $(table_sources) $(code_table_sources) \
	preload/host/api/api.c \
	preload/host/api/api.h \
	preload/host/api/arguments.c \
	preload/host/api/arguments.h \
	preload/host/api/code.c \
	preload/host/api/code.h \
	preload/host/api/tasks.c \
	preload/host/api/tasks.h \
	preload/host/direct/syscall.c \
	preload/host/libc/arena.c \
	preload/host/libc/arena.h \
	preload/host/libc/dlsym.c \
	preload/host/libc/eligible.c \
	preload/host/libc/eligible.h \
	preload/host/libc/env.c \
	preload/host/libc/env.h \
	preload/host/libc/glibc.h \
	preload/host/libc/imports.c \
	preload/host/libc/imports.h \
	preload/host/libc/interpose.c \
	preload/host/libc/interpose.h \
	preload/host/libc/own_allocations.c \
	preload/host/libc/own_allocations.h \
	preload/host/libc/symbols.c \
	preload/host/libc/symbols.h \
	preload/host/libc/withdraw.c \
	preload/host/libc/withdraw.h \
	preload/host/process/dlclose.c \
	preload/host/process/exec.c \
	preload/host/process/exec.h \
	preload/host/process/exit.c \
	preload/host/process/fork.c \
	preload/host/process/fork.h \
	preload/host/process/go_calls.c \
	preload/host/process/launch.c \
	preload/host/process/launch.h \
	preload/host/process/memory_lock.c \
	preload/host/process/spawn.c \
	preload/host/process/thread_count.c \
	preload/host/process/unmount.c \
	preload/host/process/wait.c \
	preload/host/requests/code.c \
	preload/host/requests/code.h \
	preload/host/requests/sampler.c \
	preload/host/requests/sampler.h \
	preload/host/requests/task_limit.c \
	preload/host/requests/task_limit.h \
	preload/host/runtimes/clr_knobs.c \
	preload/host/runtimes/clr_knobs.h \
	preload/host/runtimes/coreclr.c \
	preload/host/runtimes/cpython_fork.c \
	preload/host/runtimes/cpython_perf.c \
	preload/host/runtimes/eventpipe_setup.c \
	preload/host/runtimes/eventpipe_setup.h \
	preload/host/runtimes/hotspot.c \
	preload/host/runtimes/hotspot_gc.c \
	preload/host/runtimes/hotspot_gc.h \
	preload/host/runtimes/hotspot_method.c \
	preload/host/runtimes/hotspot_method.h \
	preload/host/runtimes/hotspot_thread.c \
	preload/host/runtimes/hotspot_thread.h \
	preload/host/runtimes/hotspot_transitions.c \
	preload/host/runtimes/hotspot_transitions.h \
	preload/host/runtimes/jvmti.h \
	preload/host/runtimes/mono.c \
	preload/host/runtimes/node.c \
	preload/host/runtimes/v8_build.c \
	preload/host/runtimes/v8_build.h \
	preload/host/runtimes/v8_code.c \
	preload/host/runtimes/v8_code.h \
	preload/host/runtimes/v8_collections.c \
	preload/host/runtimes/v8_collections.h \
	preload/host/runtimes/versions.c \
	preload/host/runtimes/versions.h \
	preload/host/sandbox/calls.c \
	preload/host/sandbox/calls.h \
	preload/host/sandbox/credentials.c \
	preload/host/sandbox/credentials.h \
	preload/host/sandbox/inherited.c \
	preload/host/sandbox/inherited.h \
	preload/host/sandbox/keep_out.c \
	preload/host/sandbox/keep_out.h \
	preload/host/sandbox/landlock.c \
	preload/host/sandbox/landlock.h \
	preload/host/sandbox/namespaces.c \
	preload/host/sandbox/seccomp.c \
	preload/host/sandbox/seccomp.h \
	preload/host/sandbox/step_aside.c \
	preload/host/sandbox/step_aside.h \
	preload/host/sandbox/trial.c \
	preload/host/sandbox/trial.h \
	preload/host/signals/actions.c \
	preload/host/signals/actions.h \
	preload/host/signals/altstack.c \
	preload/host/signals/altstack.h \
	preload/host/signals/contexts.c \
	preload/host/signals/masks.c \
	preload/host/signals/masks.h \
	preload/host/signals/old_actions.c \
	preload/host/signals/receive.c \
	preload/host/signals/send.c \
	preload/host/signals/send.h \
	preload/host/signals/waits.c \
	preload/host/signals/waits.h \
	preload/host/start/complain.c \
	preload/host/start/complain.h \
	preload/host/start/components.def \
	preload/host/start/image.c \
	preload/host/start/image.h \
	preload/host/start/kernel.c \
	preload/host/start/kernel.h \
	preload/host/start/objects.c \
	preload/host/start/origin.c \
	preload/host/start/paths.c \
	preload/host/start/paths.h \
	preload/host/start/run.c \
	preload/host/start/run.h \
	preload/host/start/start.c \
	preload/host/threads/create.c \
	preload/host/threads/lifetime.c \
	preload/host/threads/lifetime.h \
	preload/host/threads/names.c \
	preload/host/threads/names.h \
	preload/host/threads/noted_calls.c \
	preload/host/threads/noted_calls.def \
	preload/host/threads/noted_calls.h \
	preload/host/threads/timer_threads.c \
	preload/signal_safe/string/string.c
# Its own flags come last: fortified calls and canaries would need libc where it must not be used.
libpreprof_so_CFLAGS = -std=gnu11 $(WARNINGS) -fPIC -fvisibility=hidden -ftls-model=initial-exec \
	-fasynchronous-unwind-tables -fno-plt -ffunction-sections $(cpu_library_flags)
libpreprof_so_LDFLAGS = -shared -Wl,-z,now,-z,defs,-z,nodelete,--gc-sections,-Bsymbolic-functions \
	-Wl,--version-script=$(srcdir)/preload/exports.map
libpreprof_so_LDADD =
libpreprof_so_DEPENDENCIES = $(srcdir)/preload/exports.map preload/libc_stub.so
library_overrides = -fno-stack-protector -U_FORTIFY_SOURCE -Wp,-U_FORTIFY_SOURCE -fno-lto
$(libpreprof_so_OBJECTS): override CFLAGS += $(library_overrides)
EXTRA_DIST += preload/exports.map preload/imports.list preload/libc_stub.awk

# See preload/imports.list. An instrumented build needs more of libc, and runs only where it is made.
stub_libs = $(if $(filter --coverage -fprofile-% -pg,$(CFLAGS)),,-nodefaultlibs preload/libc_stub.so -lgcc)
libpreprof.so libpreprof-heap.so: override LIBS = $(stub_libs) $(NO_RELR)
libc_stub_part = $(AWK) -f $(srcdir)/preload/libc_stub.awk \
	-v only_version=$(if $(filter aarch64,$(host_cpu)),GLIBC_2.17) -v part=$1 $(srcdir)/preload/imports.list
preload/libc_stub.so: preload/imports.list preload/libc_stub.awk
	$(AM_V_GEN)$(MKDIR_P) preload && $(call libc_stub_part,map) >preload/libc_stub.map && \
	$(call libc_stub_part,source) | $(CC) -xc - -w -fno-builtin -fPIC -shared -nostdlib \
		-Wl,-soname,libc.so.6,--version-script=preload/libc_stub.map -o $@
CLEANFILES += preload/libc_stub.so preload/libc_stub.map

# The second library has every object of the first. It could not depend on that one instead, since
# the loader would then search libc before it.
libc_free_heap_sources = \
	preload/blocking/heap/anonymous.c \
	preload/blocking/heap/anonymous.h \
	preload/blocking/heap/blocks.c \
	preload/blocking/heap/blocks.h \
	preload/blocking/heap/changes.c \
	preload/blocking/heap/changes.h \
	preload/blocking/heap/table_memory.c \
	preload/blocking/heap/table_memory.h \
	preload/sampler/heap/heap_log.c \
	preload/sampler/heap/resident.c \
	preload/sampler/heap/resident.h \
	preload/sampler/heap/stacks.c \
	preload/sampler/heap/stacks.h \
	preload/sampler/heap/unloaded.c \
	preload/sampler/heap/unloaded.h \
	preload/signal_safe/pure/poisson.c \
	preload/signal_safe/pure/poisson.h
preload_PROGRAMS += libpreprof-heap.so
libpreprof_heap_so_SOURCES = $(libc_free_heap_sources) \
	preload/host/heap/entry_points.c \
	preload/host/heap/entry_points.def \
	preload/host/heap/entry_points.h \
	preload/host/heap/malloc.c \
	preload/host/heap/mmap.c \
	preload/host/heap/sampling.c \
	preload/host/heap/sampling.h \
	preload/host/heap/setup.c \
	preload/host/heap/setup.h \
	preload/host/heap/walk.c \
	preload/host/heap/walk.h \
	preload/host/heap/wrapper.h
libpreprof_heap_so_CFLAGS = $(libpreprof_so_CFLAGS)
libpreprof_heap_so_LDFLAGS = $(libpreprof_so_LDFLAGS)
libpreprof_heap_so_LDADD = $(libpreprof_so_OBJECTS)
libpreprof_heap_so_DEPENDENCIES = $(libpreprof_so_OBJECTS) $(libpreprof_so_DEPENDENCIES)
$(libpreprof_heap_so_OBJECTS): override CFLAGS += $(library_overrides)
library_objects = $(libpreprof_so_OBJECTS) $(libpreprof_heap_so_OBJECTS)

# Built as the tools are, so that the sanitizers see it.
check_LIBRARIES += libpreload.a
libpreload_a_SOURCES = $(libc_free_heap_sources) $(libc_free_sources) $(table_sources)
check_PROGRAMS += \
	tests/unit/preload/test_capture \
	tests/unit/preload/test_engine_choice \
	tests/unit/preload/test_heap_log \
	tests/unit/preload/test_jit_list \
	tests/unit/preload/test_late_sinks \
	tests/unit/preload/test_link_maps \
	tests/unit/preload/test_mask \
	tests/unit/preload/test_poisson \
	tests/unit/preload/test_preemption \
	tests/unit/preload/test_record_queue \
	tests/unit/preload/test_seccomp \
	tests/unit/preload/test_task_status \
	tests/unit/preload/test_thread_life \
	tests/unit/preload/test_v8_source \
	tests/unit/preload/test_wall_account \
	tests/unit/preload/test_weight \
	tests/unit/preload/test_would_wait
if AARCH64
check_PROGRAMS += tests/unit/preload/aarch64/test_first_argument
endif
