/*
 * From 3.12 on, os.fork warns if /proc/self/stat shows a second thread, and the sampler is one.
 * When that file cannot be opened CPython counts its own threads, so that is what we have it do.
 * Context: the program's threads.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "preload/blocking/sys.h"
#include "preload/host/libc/interpose.h"
#include "preload/signal_safe/base/loader.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/wake.h"
#include "unwind/elf/loaded_elf.h"

PP_INTERPOSE(fopen64);

/* It may have been loaded by dlopen. The function that is looked for came with 3.12. */
static bool is_in_cpython(void *code)
{
	struct pp_memory memory = { .target = &pp_own_memory };
	struct pp_loaded_object caller;
	struct pp_elf elf;

	return pp_loader_find((uintptr_t)code, &caller) &&
	       pp_elf_open(&memory, caller.start_avma, &elf) &&
	       pp_elf_export(&elf, "PyUnstable_InterpreterFrame_GetCode");
}

/* The folder has two links, and one for each thread. */
static bool is_sampler_the_only_other_thread(void)
{
	struct stat status;

	return pp_sys(newfstatat, AT_FDCWD, "/proc/self/task", &status, 0) == 0 &&
	       status.st_nlink == 2 + 2;
}

/* A program may pass a null path, for which the real function fails with EFAULT. */
static bool is_proc_stat(const char *volatile path)
{
	return path && strcmp(path, "/proc/self/stat") == 0;
}

PP_EXPORT FILE *fopen64(const char *restrict path, const char *restrict mode)
{
	if (pp_sampler_tid && is_proc_stat(path) && is_in_cpython(__builtin_return_address(0)) &&
	    is_sampler_the_only_other_thread()) {
		errno = ENOENT;
		return NULL;
	}
	return PP_REAL(fopen64)(path, mode);
}
