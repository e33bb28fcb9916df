#include "analyze/locks/wait_functions.h"

#include "analyze/runtimes/state_rules.h"

#define LOCK(lock_kind)                                                                            \
	{                                                                                          \
		.verdict = PP_WAIT_LOCK, .kind = PP_LOCK_##lock_kind                               \
	}
#define PARKED(lock_kind)                                                                          \
	{                                                                                          \
		.verdict = PP_WAIT_LOCK, .kind = PP_LOCK_##lock_kind, .is_parked = true            \
	}

/* The first row that matches a function's name holds. */
static const struct wait_rule {
	const char *functions;
	struct pp_wait_reading reading;
} rules[] = {
	{ "take_gil|_PyEval_AcquireLock", PARKED(GIL) },
	{ "ObjectMonitor::enter*|ObjectMonitor::EnterI|ObjectMonitor::ReenterI|"
	  "ObjectMonitor::reenter_internal|InterpreterRuntime::monitorenter|"
	  "SharedRuntime::complete_monitor_locking_C|AwareLock::EnterEpilog*",
	  PARKED(MONITOR) },
	{ "runtime.lock2", PARKED(RUNTIME) },
	{ "malloc|calloc|realloc|free|memalign|posix_memalign|aligned_alloc|_int_free*|arena_get2|"
	  "reused_arena|__libc_malloc*|__libc_calloc*|__libc_realloc|__libc_free",
	  LOCK(ALLOCATOR) },
	{ "flockfile|_IO_flockfile|__lockfile", LOCK(STREAM) },
	{ "*pthread_rwlock_*lock*|*std::*RwLock*::read_contended", LOCK(RWLOCK) },
	{ "*std::*RwLock*::write_contended",
	  { .verdict = PP_WAIT_LOCK, .kind = PP_LOCK_RWLOCK, .futex_offset = 4 } },
	{ "*parking_lot::*RawRwLock*::lock_*_slow|*parking_lot::*RawRwLock*::wait_for_readers|"
	  "java.util.concurrent.locks.ReentrantReadWriteLock$*Lock.lock*",
	  PARKED(RWLOCK) },
	{ "*pthread_mutex_*lock*|*pthread_mutex_cond_lock*|mtx_lock|mtx_timedlock|__lll_lock_wait|"
	  "__lll_clocklock_wait|__lll_timedlock_wait|__lll_robust_*lock_wait|"
	  "*std::*Mutex*::lock_contended|g_mutex_lock*|gomp_mutex_lock_slow",
	  LOCK(MUTEX) },
	{ "*parking_lot::*RawMutex*::lock_slow|absl::*Mutex::LockSlow*|"
	  "java.util.concurrent.locks.ReentrantLock.lock*",
	  PARKED(MUTEX) },
	{ "*pthread_once*|__cxa_guard_acquire|*std::sys*::Once*::call", LOCK(ONCE) },
	{ "__lll_lock_wait_private|__lock", LOCK(LIBC) },
	{ "*pthread_cond_*wait*|cnd_wait|cnd_timedwait", { .verdict = PP_WAIT_CONDITION } },
	{ "sem_*wait|__*sem_*wait*|*pthread_barrier_wait|*pthread_*join*|thrd_join|*Condvar*::wait*"
	  "|"
	  "*Parker*::park*|*PlatformEvent::park*|std::*__platform_wait*|std::*_M_futex_wait_until*|"
	  "runtime.notesleep|runtime.notetsleep*|runtime.semasleep|g_cond_wait*|gomp_*barrier_"
	  "wait*",
	  { .verdict = PP_WAIT_IDLE } },
};

/* Where libc is no module of its own. */
static const char libc_functions[] =
	"__*|_IO_*|_int_*|_L_*lock*|pthread_*|futex_*|do_futex_wait|lll_*|sem_*|syscall|"
	"sccp|locking_putc|locking_getc|clock_nanosleep|nanosleep|usleep|sleep|start_thread|clone|"
	"clone3|_start";

static const char wrapper_modules[] = "libstdc++.so*|libc++.so*|libc++abi.so*|libstd-*.so";

/* What lies between a program and libc when it waits. */
static const char wrapper_functions[] =
	"std::*|<std::*|core::*|<core::*|alloc::*|<alloc::*|__gnu_cxx::*|operator new*|"
	"operator delete*|boost::*mutex*|boost::*_lock<*|boost::lock_guard<*|boost::posix::*|"
	"boost::condition_variable*|parking_lot*::*|<parking_lot*::*|lock_api::*|<lock_api::*|"
	"absl::*synchronization_internal::*|absl::*Mutex*::*|AbslInternalPerThreadSem*|"
	"uv_mutex_lock|uv_rwlock_*lock|uv_cond_*wait|uv_sem_wait|uv__sem_wait|g_rec_mutex_lock|"
	"runtime.futex*|runtime.lock|runtime.lockWithRank|PyCOND_*WAIT|ObjectMonitor::*|"
	"ObjectSynchronizer::*|LightweightSynchronizer::*|SharedRuntime::monitor_enter_helper|"
	"Runtime1::monitorenter|Unsafe_Park|*.Unsafe.park|java.util.concurrent.locks.*";

struct function_role {
	bool is_known, is_libc, is_plumbing;
	const struct wait_rule *rule; /* or NULL */
};

struct pp_wait_functions {
	const struct pp_profile *profile;
	GArray *roles; /* struct function_role, by function */
};

struct pp_wait_functions *pp_wait_functions_create(const struct pp_profile *profile)
{
	struct pp_wait_functions *functions = g_new(struct pp_wait_functions, 1);

	*functions =
		(struct pp_wait_functions){ profile, g_array_new(false, true,
								 sizeof(struct function_role)) };
	return functions;
}

void pp_wait_functions_destroy(struct pp_wait_functions *functions)
{
	g_array_unref(functions->roles);
	g_free(functions);
}

/* A script may have a function named `free` or `__init__`, and has no part in a native lock. */
static struct function_role find_role(const struct pp_profile *profile,
				      const struct pp_function *function)
{
	struct function_role role = { .is_known = true };
	const char *name = function->plain_name;
	bool is_native = function->kind == PP_FUNCTION_NATIVE;

	role.is_plumbing = function->kind == PP_FUNCTION_ANNOTATION || function->is_stub;
	if (!is_native && function->runtime != PP_RUNTIME_HOTSPOT)
		return role;
	for (size_t i = 0; i < G_N_ELEMENTS(rules) && !role.rule; i++)
		if (pp_patterns_match(rules[i].functions, name))
			role.rule = &rules[i];
	if (is_native) {
		const struct pp_profile_module *module =
			pp_profile_module(profile, function->module);

		role.is_libc = pp_patterns_match(pp_system_libraries, module->name) ||
			       g_str_has_prefix(module->name, "ld-musl-") ||
			       (pp_patterns_match(libc_functions, name) &&
				!pp_patterns_match("__gthread_*|__gnu_cxx::*|__glibcxx_*", name));
		role.is_plumbing = module->is_preprof || g_str_has_prefix(name, "__") ||
				   pp_patterns_match(wrapper_modules, module->name);
	}
	role.is_plumbing |= role.is_libc || role.rule || pp_patterns_match(wrapper_functions, name);
	return role;
}

static struct function_role role_of(struct pp_wait_functions *functions, uint32_t stack)
{
	const struct pp_profile *profile = functions->profile;
	uint32_t function = pp_profile_leaf(profile, stack)->function;

	if (function >= functions->roles->len)
		g_array_set_size(functions->roles, profile->functions->len);
	struct function_role *role =
		&g_array_index(functions->roles, struct function_role, function);

	if (!role->is_known)
		*role = find_role(profile, pp_profile_function(profile, function));
	return *role;
}

bool pp_leaf_is_libc(struct pp_wait_functions *functions, uint32_t stack)
{
	return stack != PP_EMPTY_STACK && role_of(functions, stack).is_libc;
}

uint32_t pp_own_caller(struct pp_wait_functions *functions, uint32_t stack)
{
	while (stack != PP_EMPTY_STACK && role_of(functions, stack).is_plumbing)
		stack = pp_stacks_parent(&functions->profile->stacks, stack);
	return stack;
}

/*
 * From the leaf outward. A lock inside an idle wait is that wait's mutex. An idle wait inside a
 * lock is the lock's own doing only if it parks threads; else the program has made a tail call.
 */
struct pp_wait_reading pp_read_wait(struct pp_wait_functions *functions, uint32_t stack)
{
	struct pp_wait_reading best = { .verdict = PP_WAIT_UNTOLD };

	for (; stack != PP_EMPTY_STACK && role_of(functions, stack).is_plumbing;
	     stack = pp_stacks_parent(&functions->profile->stacks, stack)) {
		const struct wait_rule *rule = role_of(functions, stack).rule;

		if (!rule)
			continue;
		const struct pp_wait_reading *own = &rule->reading;

		if (best.verdict == PP_WAIT_UNTOLD ||
		    (own->verdict == PP_WAIT_LOCK &&
		     (best.verdict == PP_WAIT_LOCK ? own->kind < best.kind : own->is_parked)))
			best = *own;
	}
	return best;
}
