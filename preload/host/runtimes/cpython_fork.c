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
#include "preload/signal_safe/state/wake.h"

extern char PyUnstable_InterpreterFrame_GetCode __attribute__((weak)); /* new in 3.12 */

PP_INTERPOSE(fopen64);

static bool is_in_cpython(void *code)
{
	struct pp_loaded_object python;

	return pp_loader_find((uintptr_t)&PyUnstable_InterpreterFrame_GetCode, &python) &&
	       (uintptr_t)code >= python.start_avma && (uintptr_t)code < python.end_avma;
}

/* The folder has two links, and one for each thread. */
static bool is_sampler_the_only_other_thread(void)
{
	struct stat status;

	return pp_sampler_tid && pp_sys(newfstatat, AT_FDCWD, "/proc/self/task", &status, 0) == 0 &&
	       status.st_nlink == 2 + 2;
}

PP_EXPORT FILE *fopen64(const char *restrict path, const char *restrict mode)
{
	if (&PyUnstable_InterpreterFrame_GetCode && is_in_cpython(__builtin_return_address(0)) &&
	    strcmp(path, "/proc/self/stat") == 0 && is_sampler_the_only_other_thread()) {
		errno = ENOENT;
		return NULL;
	}
	return PP_REAL(fopen64)(path, mode);
}
