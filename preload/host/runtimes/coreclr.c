/*
 * .NET, which is given its knobs while coreclr_initialize runs. The runtime's jitdump goes into the
 * run's folder, and stays there: `perf inject` fails without a dump that `perf record` saw mapped.
 * Context: the constructor, and the thread that starts the runtime.
 */
#include <link.h>
#include <pthread.h>
#include <string.h>

#include "format/jit/code_tail.h"
#include "format/text.h"
#include "preload/host/libc/imports.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/runtimes/clr_knobs.h"
#include "preload/host/runtimes/eventpipe_setup.h"
#include "preload/host/runtimes/versions.h"
#include "preload/signal_safe/base/loader.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/runtimes.h"

typedef int initialize_fn(const char *path, const char *name, int property_count, const char **keys,
			  const char **values, void **host_ret, unsigned *domain_ret);

/* The launcher finds it with dlsym; other programs link it. */
initialize_fn coreclr_initialize __attribute__((weak));
static initialize_fn *_Atomic real_initialize;

/* Exported by a program that is published as one file, with the runtime inside. */
extern char DotNetRuntimeInfo __attribute__((weak));

enum { NO_FILE, DUMP_AND_MAP, DUMP, MAP }; /* the values of PerfMapEnabled */

/* Which files the runtime is to write. A jitdump has ReadyToRun code too. */
static uint64_t choose_files(void)
{
	const char *users = pp_knob_of_user("PerfMapEnabled");

	return users ? pp_take_number(&users, 16) : pp_runtime_may_write() ? DUMP : NO_FILE;
}

/* Any program may come to load .NET, and the sampler must know by then what to look for. */
static void start(void)
{
	// The host may write over its environment, as for a process title.
	static char users_copy[PATH_MAX];
	const char *users_folder = pp_knob_of_user("PerfMapJitDumpPath");
	bool is_users = pp_knob_of_user("PerfMapEnabled");
	const char *folder = is_users ? PP_PERF_MAP_FOLDER : pp_process.run_folder;
	uint64_t files = choose_files();

	if (!pp_runtime_is_wanted(PP_RUNTIME_CORECLR))
		return;
	pp_eventpipe_choose_kinds();
	if (files == NO_FILE || files > MAP)
		return;
	if (users_folder) {
		bool is_relative = *users_folder != '/';

		pp_format(users_copy, sizeof(users_copy), "%s%s%s",
			  is_relative ? pp_process.folder : "", is_relative ? "/" : "",
			  users_folder);
		folder = users_copy;
	}
	pp_runtimes.dotnet_file = (struct pp_expected_file){
		.name = { .folder = folder, .is_dump = files != MAP },
		.is_temporary = users_folder && !is_users,
		// It would undo the limit on a rotated recording.
		.is_consumed = !users_folder && !is_users && pp_process.settings.rotate_ns,
	};
}

/* Each build has its version among its data, in the form that what(1) looks for. */
static void read_version(const void *in_runtime, char *version_ret, size_t size)
{
	static const char mark[] = "@(#)Version ";
	struct pp_loaded_object object;

	pp_format(version_ret, size, "of no stated version");
	if (!pp_loader_find((uintptr_t)in_runtime, &object))
		return;
	const Elf64_Ehdr *file = (const void *)object.start_avma;
	const Elf64_Phdr *headers = (const void *)(object.start_avma + file->e_phoff);

	for (const Elf64_Phdr *each = headers; each < headers + file->e_phnum; each++) {
		const char *found = each->p_type == PT_LOAD && (each->p_flags & PF_W)
					    ? memmem((const void *)(object.bias + each->p_vaddr),
						     each->p_filesz, mark, strlen(mark))
					    : NULL;

		if (found) {
			found += strlen(mark);
			pp_format(version_ret, size, "%.*s", (int)strcspn(found, " "), found);
			return;
		}
	}
}

static void lend_knobs(const void *in_runtime)
{
	static atomic_bool has_lent;
	uint64_t files = choose_files();
	char version[40];

	if (!pp_is_active() || atomic_exchange(&has_lent, true))
		return;
	read_version(in_runtime, version, sizeof(version));
	if (!pp_runtime_may_be_asked(PP_RUNTIME_CORECLR, version))
		return;
	pp_runtime_announce(PP_RUNTIME_CORECLR, false, version);
	pp_knobs_watch_copies(in_runtime);
	if (files == DUMP && !pp_knob_of_user("PerfMapEnabled") &&
	    pp_knob_lend("PerfMapJitDumpPath", pp_process.run_folder))
		pp_knob_lend("PerfMapEnabled", "2");
	// No stubs: in blocks they make the runtime's writing fail, and one by one they are slow.
	if (files == DUMP || files == DUMP_AND_MAP)
		pp_knob_lend("PerfMapStubGranularity", "4");
	pp_eventpipe_lend_knobs();
}

static int initialize(const char *path, const char *name, int property_count, const char **keys,
		      const char **values, void **host_ret, unsigned *domain_ret)
{
	lend_knobs(real_initialize);
	int result =
		real_initialize(path, name, property_count, keys, values, host_ret, domain_ret);

	pp_knobs_take_back();
	return result;
}

/* Only the first runtime of a process is asked. */
static void *symbol_found(const char *name, void *address)
{
	if (strcmp(name, "coreclr_initialize") != 0 || !pp_runtime_is_wanted(PP_RUNTIME_CORECLR))
		return address;
	if (!real_initialize)
		real_initialize = address;
	return address == real_initialize ? (void *)initialize : address;
}

PP_IMPORT(pthread_setname_np);

/*
 * A program of one file has no call that could be wrapped. Its runtime makes the finalizer's thread
 * after it has read our knobs, and before it runs any managed code.
 */
static int name_thread(pthread_t thread, const char *name)
{
	if (strcmp(name, ".NET Finalizer") == 0)
		pp_knobs_take_back();
	return PP_REAL(pthread_setname_np)(thread, name);
}

static void started(void)
{
	if (!pp_runtime_is_wanted(PP_RUNTIME_CORECLR))
		return;
	if (coreclr_initialize) {
		real_initialize = coreclr_initialize;
		pp_imports_redirect(NULL, "coreclr_initialize", initialize);
	} else if (&DotNetRuntimeInfo) {
		pp_imports_redirect(&DotNetRuntimeInfo, "pthread_setname_np", name_thread);
		lend_knobs(&DotNetRuntimeInfo);
	}
}

const struct pp_component pp_component_coreclr = { .start = start,
						   .started = started,
						   .symbol_found = symbol_found };
