/*
 * Go ends a process and executes programs by system calls of its own, which would leave the last
 * samples unwritten and the recording without an ending. So three places in its code are rewritten
 * to come here: runtime.exit, and the calls of execve in syscall.Exec and in the child of os/exec.
 * They are written through /proc/self/mem, as a debugger does, so no mapping changes. Code that is
 * not as expected, or cannot be written, is left alone.
 * Context: the program's threads, and the child of vfork.
 */
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/files/origin.h"
#include "format/text.h"
#include "preload/blocking/sys.h"
#include "preload/host/libc/env.h"
#include "preload/host/process/exec.h"
#include "preload/host/requests/sampler.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/thread.h"

/* The package syscall is linked soon after the runtime, and before os. */
enum { MAX_FUNCTIONS_BEFORE_OS = 8192 };

/* The lists of a larger environment would not fit the stack. */
enum { MAX_VARIABLES = 1024 };

/* What the first process of a run adds to its environment, and Go, which reads argv's, lacks. */
static const char *const run_variables[] = { "PREPROF_RUN", PP_ORIGIN_VARIABLE };

static bool has_diverted;
static struct pp_bytes own_exec; /* the code of syscall.Exec */

static char *find_entry(char *const *envp, const char *name)
{
	while (envp && *envp && !pp_env_value(*envp, name))
		envp++;
	return envp ? *envp : NULL;
}

/* Not through libc, where another interposer might see a call that it would not have. */
static long call_execve(const struct pp_launch *launch, const void *none __attribute__((unused)))
{
	return pp_arch_go_call_directly(&(struct pp_go_call){
		.number = SYS_execve,
		.arguments = { (long)launch->file, (long)launch->argv, (long)launch->envp } });
}

static long run_exec(const struct pp_go_call *call)
{
	const char *path = (const char *)call->arguments[0];
	char *const *argv = (char *const *)call->arguments[1];
	char *const *envp = (char *const *)call->arguments[2];
	bool is_child = call->return_avma - (uintptr_t)own_exec.data >= own_exec.size;
	size_t count = 0;

	while (envp && envp[count])
		count++;
	/* A child in a new pid namespace may have its parent's pid, 1. */
	if (count > MAX_VARIABLES || (is_child && pp_is_own_process()))
		return -pp_arch_go_call_directly(call);

	char *whole[count + PP_COUNT_OF(run_variables) + 1];
	bool lacks_run = pp_process.began_run && find_entry(envp, "LD_PRELOAD") &&
			 !find_entry(envp, "PREPROF_RUN");

	for (size_t i = 0; i < count; i++)
		whole[i] = envp[i];
	for (size_t i = 0; lacks_run && i < PP_COUNT_OF(run_variables); i++) {
		whole[count] = find_entry(environ, run_variables[i]);
		count += whole[count] && !find_entry(envp, run_variables[i]);
	}
	whole[count] = NULL;

	struct pp_launch launch = { .folder = AT_FDCWD, .file = path, .argv = argv, .envp = whole };

	return -pp_exec(&launch, call_execve, NULL);
}

static long run(const long *arguments)
{
	const struct pp_go_call *call = (const void *)arguments;

	if (call->number == SYS_execve)
		return run_exec(call);
	pp_sampler_exit(pp_exit_status((int)call->arguments[0]));
	return -pp_arch_go_call_directly(call);
}

/*
 * A goroutine's stack has only a few hundred bytes to spare, so the thread's alternate stack is
 * used. Go's signal handlers are on it already. The parent of a vfork child waits, off that stack.
 */
static long handle(const struct pp_go_call *call)
{
	if (!pp_self)
		return -pp_arch_go_call_directly(call);
	stack_t stack = pp_thread_altstack(pp_self);
	uintptr_t start = (uintptr_t)stack.ss_sp;

	if ((uintptr_t)call - start < stack.ss_size)
		return run((const long *)call);
	return pp_arch_call_on_stack((const long *)call, run,
				     (void *)((start + stack.ss_size) & -(uintptr_t)16));
}

static struct pp_bytes code_of(const struct pp_go_table *table,
			       const struct pp_go_function *function)
{
	struct pp_cursor code = pp_go_image_at(&table->image, function->start_svma);

	return pp_cursor_take(&code, function->end_svma - function->start_svma);
}

static bool apply(long memory, const struct pp_code_patch *patch)
{
	return pp_sys(pwrite64, memory, patch->bytes, patch->size, patch->avma) == patch->size;
}

static void divert_exec(long memory, const struct pp_go_table *table, struct pp_bytes caller,
			struct pp_bytes exit)
{
	struct pp_code_patch patches[2];
	struct pp_go_function callee;
	uint64_t callee_avma = pp_arch_go_divert_exec(caller, exit, patches);

	if (pp_go_function_at(table, callee_avma - table->image.bias, &callee) &&
	    pp_go_function_is(&callee, "syscall.RawSyscall") && apply(memory, &patches[0]))
		apply(memory, &patches[1]);
}

static void divert_execs(long memory, const struct pp_go_table *table, uint32_t first,
			 struct pp_bytes exit)
{
	struct pp_go_function function;

	for (uint32_t i = first;
	     i < first + MAX_FUNCTIONS_BEFORE_OS && pp_go_function_get(table, i, &function) &&
	     !pp_after(function.name.data, "os.");
	     i++) {
		bool is_own = pp_go_function_is(&function, "syscall.Exec");

		if (is_own)
			own_exec = code_of(table, &function);
		if (is_own || pp_go_function_is(&function, "syscall.forkAndExecInChild1"))
			divert_exec(memory, table, code_of(table, &function), exit);
	}
}

/* This is as Go starts, or as we do after a Go library, so no thread is exiting or executing. */
static void go_found(uint64_t avma)
{
	struct pp_go_function function;
	struct pp_code_patch patch;
	struct pp_go_table table;
	uint32_t next = 0;

	if (has_diverted || !pp_modules_go_table(avma, &table))
		return;
	/* A wrapper may have the same name. */
	do {
		if (!pp_go_function_named(&table, "runtime.exit", &next, &function))
			return;
	} while (!pp_arch_go_divert_exit(code_of(&table, &function), &patch));

	long memory = pp_sys(openat, AT_FDCWD, "/proc/self/mem", O_WRONLY | O_CLOEXEC);

	if (memory < 0)
		return;
	pp_arch_go_handler = handle;
	has_diverted = apply(memory, &patch);
	if (has_diverted)
		divert_execs(memory, &table, next, code_of(&table, &function));
	pp_sys(close, memory);
}

const struct pp_component pp_component_go_calls = { .go_found = go_found };
