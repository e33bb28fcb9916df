#include "analyze/runtimes/state_rules.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

const struct pp_state_rule pp_state_rules[] = {
	{
		// The runtime's own flags come with each sample. These rules add the threads that
		// wait inside the allocator, and serve the versions that have no flag.
		.runtime = "CoreCLR",
		.libraries = "libcoreclr.so|libclrgc*.so",
		.relay_libraries = "libclrjit.so", // .NET 6
		.signature = "coreclr_execute_assembly",
		.pause_waits = "*pthread_cond_wait*|*pthread_mutex_lock*",
		.own_waits = "*System.Threading.*",
		.collector_threads = ".NET Server GC",
		.background_threads = ".NET BGC",
	},
	{
		// Threads that Mono stops with a signal, in sigsuspend, were in native code.
		.runtime = "Mono",
		.libraries = "mono|mono-sgen|mono-boehm|libmono*-2.0.so*",
		.managed_libraries = "*.dll.so|*.exe.so",
		.pause_waits = "*sem_wait*",
		.own_waits = "*System.Threading.*|*System_Threading_*",
		.collector_threads = "SGen worker",
	},
	{
		.runtime = "HotSpot",
		.libraries = "libjvm.so",
		.traps = "SafepointSynchronize::block*|SafepointSynchronize::handle_polling_page*|"
			 "SafepointMechanism::process*|VMThread::execute*|"
			 "*::attempt_allocation_slow*|*::mem_allocate_work*|*::alloc_page_stall*|"
			 "*::handle_alloc_failure*|GCLocker::stall_until_clear*",
		.collector_threads = "VM Thread|GC Thread#*|ParGC Thread#*",
		.background_threads = "G1 Conc#*|G1 Main Marker",
	},
	{
		// Only the GIL uses a condition variable; its other locks are semaphores. So
		// `lock_waits` finds the GIL even in a stripped build.
		.runtime = "CPython",
		.libraries = "libpython[23]*",
		.signature = "_PyEval_EvalFrameDefault",
		.managed_functions = "_PyEval_EvalFrameDefault*",
		.is_interpreter = true,
		.traps = "take_gil*|drop_gil*|tstate_wait_attach*|stop_the_world*|gc_collect_main*|"
			 "collect_with_callback*|_PyGC_Collect*",
		.lock_waits = "*pthread_cond_timedwait*|*pthread_cond_wait*",
	},
	{
		.runtime = "node",
		.libraries = "node|nodejs|libnode.so*",
		.managed_functions = "Builtins_*",
		.traps = "v8::internal::Heap::CollectGarbage*",
	},
	{
		// Its compiler joins a type's name and a method's with two underscores.
		.runtime = "NativeAOT",
		.signature = "__managed__Main|S_P_CoreLib_*",
		.managed_functions = "[A-Za-z]*_*__*|__managed__Main",
		.traps = "Thread::WaitForGC*|*::GCHeap::GarbageCollectGeneration*|"
			 "*::gc_heap::wait_for_gc_done*",
	},
};
const size_t pp_state_rule_count = G_N_ELEMENTS(pp_state_rules);

const char pp_system_libraries[] = "libc.so*|libpthread.so*|ld-linux*|*vdso*";

bool pp_patterns_match(const char *patterns, const char *name)
{
	while (patterns && *patterns) {
		size_t length = strcspn(patterns, "|");
		g_autofree char *pattern = g_strndup(patterns, length);

		if (fnmatch(pattern, name, 0) == 0)
			return true;
		patterns += length + (patterns[length] == '|');
	}
	return false;
}

enum pp_thread_role pp_thread_role(const char *thread_name)
{
	for (size_t i = 0; i < pp_state_rule_count; i++) {
		if (pp_patterns_match(pp_state_rules[i].collector_threads, thread_name))
			return PP_THREAD_COLLECTS;
		if (pp_patterns_match(pp_state_rules[i].background_threads, thread_name))
			return PP_THREAD_COLLECTS_IN_BACKGROUND;
	}
	return PP_THREAD_ORDINARY;
}
