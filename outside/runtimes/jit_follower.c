#include "outside/runtimes/jit_follower.h"

#include <fnmatch.h>

#include "outside/proc/task.h"
#include "outside/runtimes/dotnet_names.h"

enum {
	MAX_SOURCES = 16,
	// Most processes never get a file, and most of a build's are over before any JIT matters.
	LEAST_LOOK_PERIOD_US = 20000,
	MOST_LOOK_PERIOD_US = 1000000,
	// By this age a runtime has started, and has begun any file that it was told to write.
	SETTLED_US = 2000000,
	LAST_TIMEOUT_MS = 200,
};

static const struct known_runtime {
	const char *patterns[4]; /* of the last names of its files */
	enum pp_runtime_id id;
	const char *advice; /* for when it has described no code */
} known_runtimes[] = {
	// A program that is published as one file has only the memfd, in which its JIT code lies.
	{ { "libcoreclr.so", "memfd:doublemapper" }, PP_RUNTIME_CORECLR, NULL },
	{ { "node", "nodejs", "libnode.so*" },
	  PP_RUNTIME_NODE,
	  "node does not name its JavaScript functions from outside. Start it with "
	  "--perf-basic-prof or --perf-prof, and --interpreted-frames-native-stack; or under "
	  "`preprof record`" },
	{ { "mono", "mono-sgen", "mono-boehm", "libmono*-2.0.so*" },
	  PP_RUNTIME_MONO,
	  "Mono does not name its methods from outside. Start it with --jitmap, or under `preprof "
	  "record`" },
	{ { "libjvm.so" }, PP_RUNTIME_HOTSPOT, NULL },
};

struct pp_jit_follower {
	struct pp_code_target target; /* its view has no `own_pid` before the first look */
	uint32_t runtimes;
	const struct known_runtime *runtime; /* or NULL */
	GPtrArray *dump_folders;	     /* of the dumps that it maps; not yet sources */
	GPtrArray *sources;		     /* struct pp_code_source; the perf map is the last */
	struct pp_dotnet_names *dotnet;
	bool runs_managed_code, has_advised;
	int64_t next_look_us;
};

struct pp_jit_follower *pp_jit_follower_new(const struct pp_jit_client *client, uint32_t runtimes)
{
	struct pp_jit_follower follower = {
		.target = { .client = *client,
			    .view = { .pid = client->pid, .process_fd = client->process_fd },
			    .blocks = g_ptr_array_new_with_free_func(g_free) },
		.runtimes = runtimes,
		.dump_folders = g_ptr_array_new_with_free_func(g_free),
		.sources = g_ptr_array_new_with_free_func((GDestroyNotify)pp_code_source_free),
	};

	return g_memdup2(&follower, sizeof(follower));
}

static const struct known_runtime *runtime_of(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(known_runtimes); i++) {
		const struct known_runtime *runtime = &known_runtimes[i];

		for (size_t j = 0; j < G_N_ELEMENTS(runtime->patterns) && runtime->patterns[j]; j++)
			if (fnmatch(runtime->patterns[j], name, 0) == 0)
				return runtime;
	}
	return NULL;
}

void pp_jit_follower_see_mapping(struct pp_jit_follower *follower, const char *path)
{
	static const char deleted[] = " (deleted)";
	g_autofree char *name = g_path_get_basename(path);

	if (g_str_has_suffix(name, deleted))
		name[strlen(name) - strlen(deleted)] = '\0';
	if (!follower->runtime && (follower->runtime = runtime_of(name))) {
		follower->target.runtime = follower->runtime->id;
		follower->next_look_us = 0;
	}
	// Only managed code loads this library.
	if (!follower->runs_managed_code && g_str_equal(name, "libSystem.Native.so")) {
		follower->runs_managed_code = true;
		follower->next_look_us = 0;
	}
	// The writer of a jitdump maps it, which is how perf finds it too.
	if (fnmatch("jit-*.dump", name, 0) == 0 && follower->dump_folders->len < MAX_SOURCES) {
		g_ptr_array_add(follower->dump_folders, g_path_get_dirname(path));
		follower->next_look_us = 0;
	}
}

static int64_t age_us(const struct pp_jit_follower *follower)
{
	return g_get_monotonic_time() - (int64_t)(follower->target.client.start_ns / 1000);
}

/* A dump says more than a map of the same code. */
static bool repeats_a_dump(void *context, const struct pp_record *record)
{
	const struct pp_jit_follower *follower = context;
	struct pp_jit_range code;
	bool has_dump = false;

	for (size_t i = 0; i + 1 < follower->sources->len; i++)
		has_dump |= ((const struct pp_code_source *)follower->sources->pdata[i])->fd >= 0;
	return has_dump &&
	       pp_jit_ranges_find(follower->target.client.ranges, record->code.avma, &code) &&
	       code.start_avma == record->code.avma &&
	       code.end_avma == record->code.avma + record->code.size;
}

static struct pp_code_source *need_dump(struct pp_jit_follower *follower, const char *folder)
{
	for (size_t i = 0; i < follower->sources->len; i++) {
		struct pp_code_source *source = follower->sources->pdata[i];

		if (source->is_dump && g_str_equal(source->folder, folder))
			return source;
	}
	if (follower->sources->len == MAX_SOURCES)
		return NULL;
	g_ptr_array_insert(follower->sources, 0,
			   pp_code_source_new(&follower->target, folder, true));
	return follower->sources->pdata[0];
}

/* Two paths may lead to one file. */
static void drop_if_twice(const struct pp_jit_follower *follower, struct pp_code_source *source)
{
	struct stat status = { .st_dev = source->tail.device, .st_ino = source->tail.inode };

	for (size_t i = 0; i < follower->sources->len; i++) {
		if (follower->sources->pdata[i] != source &&
		    pp_code_source_is(follower->sources->pdata[i], &status)) {
			pp_code_source_close(source);
			source->is_given_up = true;
		}
	}
}

/* It may be deleted, or mapped under a path that is ours and not the process's, as in a chroot. */
static void open_mapped_dump(struct pp_jit_follower *follower, const char *folder)
{
	struct pp_code_target *target = &follower->target;
	struct pp_code_source *source = need_dump(follower, folder);

	if (!source || source->fd >= 0)
		return;
	g_autofree char *link = pp_code_source_open(source, target)
					? NULL
					: pp_process_view_find_held(&target->view, source->name);

	if (source->fd >= 0 || (link && pp_code_source_open_held(source, target, link)))
		drop_if_twice(follower, source);
}

static void look_for_files(struct pp_jit_follower *follower)
{
	if (follower->sources->len == 0) {
		struct pp_code_source *map =
			pp_code_source_new(&follower->target, PP_PERF_MAP_FOLDER, false);

		map->is_repeat = repeats_a_dump;
		map->context = follower;
		g_ptr_array_add(follower->sources, map);
		need_dump(follower, PP_PERF_MAP_FOLDER);
		need_dump(follower, ".");
	}
	for (size_t i = 0; i < follower->dump_folders->len; i++)
		open_mapped_dump(follower, follower->dump_folders->pdata[i]);
	g_ptr_array_set_size(follower->dump_folders, 0);
	for (size_t i = 0; i < follower->sources->len; i++) {
		struct pp_code_source *source = follower->sources->pdata[i];

		if (source->fd < 0 && pp_code_source_open(source, &follower->target))
			drop_if_twice(follower, source);
	}
}

/* The runtime makes its finalizer thread once it has the tables that a listing goes through. */
static bool has_dotnet_started(const struct pp_jit_follower *follower)
{
	if (follower->runs_managed_code || age_us(follower) < SETTLED_US)
		return follower->runs_managed_code;
	int process_fd = follower->target.view.process_fd;
	g_autoptr(GArray) tids = pp_proc_list_threads(process_fd);

	for (size_t i = 0; i < tids->len; i++) {
		g_autofree char *file =
			g_strdup_printf("task/%d/comm", g_array_index(tids, pid_t, i));
		g_autofree char *name = pp_proc_read(process_fd, file, NULL);

		if (g_strcmp0(name, ".NET Finalizer\n") == 0)
			return true;
	}
	return false;
}

static void look(struct pp_jit_follower *follower)
{
	struct pp_code_target *target = &follower->target;

	follower->next_look_us =
		g_get_monotonic_time() +
		CLAMP(age_us(follower) / 2, LEAST_LOOK_PERIOD_US, MOST_LOOK_PERIOD_US);
	if (!(follower->runtimes & 1U << target->runtime) ||
	    (!target->view.own_pid && !pp_process_view_update(&target->view)))
		return;
	if (target->runtime != PP_RUNTIME_CORECLR)
		look_for_files(follower);
	else if (!follower->dotnet && has_dotnet_started(follower))
		follower->dotnet = pp_dotnet_names_new(target);
}

static void advise(struct pp_jit_follower *follower)
{
	const struct known_runtime *runtime = follower->runtime;

	if (!runtime || !runtime->advice || !(follower->runtimes & 1U << runtime->id) ||
	    follower->target.has_code || follower->has_advised)
		return;
	pp_code_target_note(&follower->target, 0, "%s", runtime->advice);
	follower->has_advised = true;
}

static void read_sources(struct pp_jit_follower *follower, bool is_last)
{
	for (size_t i = 0; i < follower->sources->len; i++)
		pp_code_source_read(follower->sources->pdata[i], &follower->target, is_last);
}

void pp_jit_follower_poll(struct pp_jit_follower *follower, int timeout_ms)
{
	if (g_get_monotonic_time() >= follower->next_look_us)
		look(follower);
	if (follower->dotnet)
		pp_dotnet_names_poll(follower->dotnet, timeout_ms);
	read_sources(follower, false);
	if (age_us(follower) >= SETTLED_US)
		advise(follower);
}

void pp_jit_follower_finish(struct pp_jit_follower *follower, bool goes_on)
{
	if (goes_on)
		look(follower);
	if (follower->dotnet) {
		pp_dotnet_names_poll(follower->dotnet, goes_on ? LAST_TIMEOUT_MS : 0);
		pp_dotnet_names_free(follower->dotnet);
	}
	// The last line of a map whose writer goes on may be half written.
	read_sources(follower, !goes_on);
	advise(follower);
	g_ptr_array_unref(follower->sources);
	g_ptr_array_unref(follower->dump_folders);
	g_ptr_array_unref(follower->target.blocks);
	g_free(follower);
}
