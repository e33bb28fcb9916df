#include "outside/runtimes/dotnet_names.h"

#include <fcntl.h>
#include <unistd.h>

#include "outside/proc/task.h"
#include "outside/runtimes/dotnet_switch.h"

enum {
	// After a listing the runtime rests for some twenty times what each method has cost it.
	REST_PER_METHOD_US = 60,
	FINISH_TIMEOUT_MS = 200,
};

enum dotnet_stage {
	DOTNET_LEFT_ALONE, /* what its user has turned on is read, if anything */
	DOTNET_ASKED,
	DOTNET_WRITING,
	DOTNET_CLOSED, /* .NET 10 gives its dump up at a stub that it cannot copy */
};

struct pp_dotnet_names {
	struct pp_code_target *target;
	enum dotnet_stage stage;
	struct pp_code_source *source;
	int folder; /* the source's */
	struct pp_guardian guardian;
	char *link;	    /* in /proc, by which the runtime holds the dump */
	GHashTable *listed; /* by address: a hash of the code's name and size */
	int64_t listed_us;
	bool has_noted;
};

static const char remedy[] = "Start it with DOTNET_PerfMapEnabled=1, or under `preprof record`";

static void explain(struct pp_dotnet_names *names, const char *cause)
{
	if (!names->has_noted && !names->target->has_code)
		pp_code_target_note(names->target, 0,
				    "the methods of .NET have no names from outside: %s. %s", cause,
				    remedy);
	names->has_noted = true;
}

static void leave_alone(struct pp_dotnet_names *names, const char *cause)
{
	explain(names, cause);
	names->stage = DOTNET_LEFT_ALONE;
}

/* Each listing has all the code again. */
static bool was_listed(void *context, const struct pp_record *record)
{
	struct pp_dotnet_names *names = context;
	g_autoptr(GBytes) name = g_bytes_new_static(record->code.name.data, record->code.name.size);
	void *mark = GSIZE_TO_POINTER(record->code.size << 32 | g_bytes_hash(name));
	void *address = GSIZE_TO_POINTER(record->code.avma);
	bool is_known = g_hash_table_lookup(names->listed, address) == mark;

	g_hash_table_insert(names->listed, address, mark);
	return is_known;
}

static char *chosen_folder(const struct pp_process_view *view)
{
	return pp_process_view_variable(view, "DOTNET_PerfMapJitDumpPath")
		       ?: pp_process_view_variable(view, "COMPlus_PerfMapJitDumpPath")
		       ?: g_strdup(PP_PERF_MAP_FOLDER);
}

/* A file that is held but deleted was asked for by another preprof, or by an earlier one. */
static bool open_users_file(struct pp_dotnet_names *names, const char *folder, bool is_dump)
{
	struct pp_code_source *source = pp_code_source_new(names->target, folder, is_dump);
	g_autofree char *link = pp_process_view_find_held(&names->target->view, source->name);
	struct stat status;

	if (link && stat(link, &status) == 0 && status.st_nlink > 0) {
		pp_code_source_open_held(source, names->target, link);
		names->source = source;
	} else if (pp_code_source_open(source, names->target)) {
		names->source = source;
	} else {
		pp_code_source_free(source);
	}
	return names->source;
}

/* Outgrowing that limit would end the process. */
static bool has_file_size_limit(const struct pp_process_view *view)
{
	g_autofree char *limits = pp_proc_read(view->process_fd, "limits", NULL);

	return !limits || !g_regex_match_simple("^Max file size +unlimited", limits,
						G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static void ask(struct pp_dotnet_names *names, const char *folder)
{
	const struct pp_process_view *view = &names->target->view;
	struct pp_code_source *source = pp_code_source_new(names->target, folder, true);
	g_autofree char *in_the_way =
		g_strdup_printf("an older %s/%s is in the way", folder, source->name);
	struct stat status;

	names->source = source;
	source->is_repeat = was_listed;
	source->context = names;
	names->folder = pp_process_view_open_folder(view, folder);
	names->stage = DOTNET_ASKED;
	if (names->folder < 0)
		leave_alone(names, "it has no folder for a jitdump");
	else if (fstatat(names->folder, source->name, &status, AT_SYMLINK_NOFOLLOW) == 0)
		leave_alone(names, in_the_way);
	else if (has_file_size_limit(view))
		leave_alone(names, "a jitdump could outgrow its limit on the size of files");
	else if (!pp_dotnet_switch_on(&names->guardian, view, names->folder, source->name))
		leave_alone(names, "its diagnostic socket cannot be reached");
}

struct pp_dotnet_names *pp_dotnet_names_new(struct pp_code_target *target)
{
	struct pp_dotnet_names *names = g_new0(struct pp_dotnet_names, 1);
	g_autofree char *folder = chosen_folder(&target->view);

	names->target = target;
	names->folder = -1;
	names->listed = g_hash_table_new(NULL, NULL);
	if (!open_users_file(names, folder, true) && !open_users_file(names, folder, false))
		ask(names, folder);
	return names;
}

/* Nobody else needs the file's name, so it goes at once. */
static void take_file(struct pp_dotnet_names *names)
{
	if (names->source->fd < 0 && pp_code_source_open(names->source, names->target))
		unlinkat(names->folder, names->source->name, 0);
}

static void take_listing(struct pp_dotnet_names *names)
{
	g_free(names->link);
	names->link = pp_process_view_find_held(&names->target->view, names->source->name);
	// If the dump was on already, the listing went into the file that it had.
	if (names->source->fd < 0 && names->link)
		pp_code_source_open_held(names->source, names->target, names->link);
	names->listed_us = g_get_monotonic_time();
	names->stage = DOTNET_WRITING;
	if (names->source->fd < 0)
		leave_alone(names, "it could not write a jitdump");
}

static bool is_stopped(const struct pp_process_view *view)
{
	struct pp_task_stat stat;

	return pp_proc_stat(view->process_fd, &stat) && stat.state == 'T';
}

static void await_answer(struct pp_dotnet_names *names, int timeout_ms)
{
	static const char *const causes[] = {
		[PP_DOTNET_UNREACHABLE] = "its diagnostic socket is off, or cannot be reached",
		[PP_DOTNET_TOO_OLD] = "a runtime older than .NET 8 cannot be asked while it runs",
		[PP_DOTNET_UNSAFE] =
			"a jitdump that is turned on late can hang .NET 10 before 10.0.10",
		[PP_DOTNET_REFUSED] = "the runtime refused the request",
	};
	enum pp_dotnet_answer answer = pp_dotnet_switch_answer(
		&names->guardian,
		timeout_ms > 0 && !is_stopped(&names->target->view) ? timeout_ms : 0);

	take_file(names);
	if (answer == PP_DOTNET_LISTED)
		take_listing(names);
	else if (answer != PP_DOTNET_SILENT)
		leave_alone(names, causes[answer]);
}

static bool is_still_written(const struct pp_dotnet_names *names)
{
	struct stat status;

	return names->link && stat(names->link, &status) == 0 && status.st_size > 0 &&
	       pp_code_source_is(names->source, &status);
}

static bool has_rested(const struct pp_dotnet_names *names)
{
	return g_get_monotonic_time() - names->listed_us >=
	       (int64_t)g_hash_table_size(names->listed) * REST_PER_METHOD_US;
}

static void ask_again(struct pp_dotnet_names *names)
{
	pp_code_source_close(names->source);
	pp_dotnet_switch_repeat(&names->guardian);
	names->stage = DOTNET_ASKED;
}

void pp_dotnet_names_poll(struct pp_dotnet_names *names, int timeout_ms)
{
	if (names->stage == DOTNET_WRITING && !is_still_written(names)) {
		pp_code_source_read(names->source, names->target, false);
		names->stage = DOTNET_CLOSED;
	}
	if (names->stage == DOTNET_CLOSED && (timeout_ms > 0 || has_rested(names)))
		ask_again(names);
	if (names->stage == DOTNET_ASKED)
		await_answer(names, timeout_ms);
	pp_code_source_read(names->source, names->target, false);
}

/*
 * .NET 8 never closes a dump that is turned off. Emptying the file gives its space back, and tells
 * another preprof that follows it to ask again.
 */
static void empty_file(const struct pp_code_source *source)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", source->fd);
	struct stat status;
	int fd = fstat(source->fd, &status) == 0 && status.st_nlink == 0
			 ? open(path, O_WRONLY | O_TRUNC | O_CLOEXEC)
			 : -1;

	if (fd >= 0)
		close(fd);
}

void pp_dotnet_names_free(struct pp_dotnet_names *names)
{
	bool was_asked = names->guardian.pid;

	if (names->stage == DOTNET_ASKED)
		explain(names, "the runtime did not answer in time");
	if (pp_guardian_finish(&names->guardian, FINISH_TIMEOUT_MS) && was_asked)
		empty_file(names->source);
	pp_code_source_free(names->source);
	if (names->folder >= 0)
		close(names->folder);
	g_hash_table_unref(names->listed);
	g_free(names->link);
	g_free(names);
}
