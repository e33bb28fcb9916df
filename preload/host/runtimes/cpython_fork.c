/*
 * From 3.12 on, os.fork warns if /proc/self/stat shows a second thread, and the sampler is one.
 * When that file cannot be opened CPython counts its own threads, so that is what we have it do.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "preload/host/libc/glibc.h"
#include "preload/host/libc/interpose.h"
#include "preload/sampler/main/sampler.h"

extern char PyUnstable_InterpreterFrame_GetCode __attribute__((weak)); /* new in 3.12 */

PP_INTERPOSE(fopen64);

static bool is_in_cpython(void *code)
{
	struct dl_find_object python;

	return _dl_find_object(&PyUnstable_InterpreterFrame_GetCode, &python) == 0 &&
	       code >= python.dlfo_map_start && code < python.dlfo_map_end;
}

/* The folder has two links, and one for each thread. */
static bool is_sampler_the_only_other_thread(void)
{
	struct stat status;

	return pp_sampler_tid() && pp_sys(SYS_stat, "/proc/self/task", &status) == 0 &&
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
