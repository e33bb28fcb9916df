#include "output/views/process_notes.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "analyze/base/units.h"

/* A longer list ends with dots. */
enum { MAX_LISTED = 3 };

/* The processes of which the same is to be said. */
struct process_group {
	char *words;
	GString *names;
	size_t count;
	uint64_t time_ns;
};

static const char *const causes[PP_OBSTACLES] = {
	[PP_OBSTACLE_NONE] = "no recording was left, and no cause was seen",
	[PP_OBSTACLE_STATIC] = "the program is statically linked",
	[PP_OBSTACLE_SETUID] = "the program is setuid, so the loader ignores LD_PRELOAD",
	[PP_OBSTACLE_SETGID] = "the program is setgid, so the loader ignores LD_PRELOAD",
	[PP_OBSTACLE_CAPABILITIES] =
		"the program has file capabilities, so the loader ignores LD_PRELOAD",
	[PP_OBSTACLE_32_BIT] = "the program is 32-bit",
	[PP_OBSTACLE_MUSL] = "the program uses musl",
	[PP_OBSTACLE_NO_PRELOAD] = "the environment was cleared, or lost LD_PRELOAD",
	[PP_OBSTACLE_OTHER_RUN] =
		"PREPROF_OUTPUT or PREPROF_RUN was changed, so another run has it",
	[PP_OBSTACLE_KEPT_OUT] =
		"preprof kept out, since a seccomp filter or a tracer was in the way",
	[PP_OBSTACLE_LIBRARY] = "libpreprof.so is out of reach of that user or root folder",
	[PP_OBSTACLE_FOLDER] = "there was no right to write to the run's folder, or no way to it",
	[PP_OBSTACLE_SANDBOX] = "a sandbox kept the recording from starting",
	[PP_OBSTACLE_ONLY_EXITED] = "a child that shares its parent's memory has no sampler",
	[PP_OBSTACLE_REFUSED] = "the kernel would not let preprof sample it from outside",
};

static const char outside_input[] = "a file or a capture holds one process";
static const char outside_run[] = "it ended before it was found, or its files were not kept";

/* Why the input may lack processes that have the library, if it is files or captures; or NULL. */
static const char *excuse_of(const struct pp_recording *recording)
{
	if (recording->has_loose_files)
		return outside_input;
	for (size_t i = 0; i < recording->images->len; i++) {
		const struct pp_image *image = recording->images->pdata[i];

		if (image->ending == PP_ENDING_PIECE && !pp_image_is_outside(image))
			return outside_run;
	}
	return NULL;
}

static const char *cause_of(const struct pp_profile_process *process, const char *excuse)
{
	enum { LOADER_FAILURE = 127 };

	if (process->obstacle != PP_OBSTACLE_NONE)
		return causes[process->obstacle];
	if (excuse)
		return excuse;
	if (process->has_status &&
	    (WIFSIGNALED(process->status) || WEXITSTATUS(process->status) == LOADER_FAILURE))
		return "the end came before the library had started";
	return causes[PP_OBSTACLE_NONE];
}

const char *pp_unprofiled_cause(const struct pp_profile *profile,
				const struct pp_profile_process *process)
{
	return cause_of(process, process->obstacle ? NULL : excuse_of(profile->recording));
}

static void group_destroy(void *data)
{
	struct process_group *group = data;

	g_free(group->words);
	g_string_free(group->names, true);
	g_free(group);
}

static gboolean has_words(const void *group, const void *words)
{
	return g_str_equal(((const struct process_group *)group)->words, words);
}

static void add_to_group(GPtrArray *groups, const char *words,
			 const struct pp_profile_process *process, uint64_t time_ns)
{
	unsigned index = groups->len;

	if (!g_ptr_array_find_with_equal_func(groups, words, has_words, &index))
		g_ptr_array_add(groups,
				g_memdup2(&(struct process_group){ .words = g_strdup(words),
								   .names = g_string_new(NULL) },
					  sizeof(struct process_group)));
	struct process_group *group = groups->pdata[index];

	group->time_ns += time_ns;
	if (++group->count <= MAX_LISTED)
		g_string_append_printf(group->names, "%s%s %u", group->count > 1 ? ", " : "",
				       *process->name ? process->name : "pid", process->pid);
}

/* "2 processes (cc1 71, as 72)" */
static char *list_of(const struct process_group *group)
{
	return g_strdup_printf("%s (%s%s)", pp_plural(group->count, "process", "processes").text,
			       group->names->str, group->count > MAX_LISTED ? ", ..." : "");
}

static uint64_t unrecorded_ns(const struct pp_profile_process *process)
{
	uint64_t time_ns = process->cpu_ns;

	for (size_t i = 0; i < process->images->len; i++)
		time_ns -=
			MIN(time_ns, ((const struct pp_image *)process->images->pdata[i])->cpu_ns);
	return time_ns;
}

static void describe_unprofiled(GPtrArray *sentences, const struct pp_profile *profile)
{
	g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_destroy);
	const char *excuse = excuse_of(profile->recording);

	for (size_t i = 0; i < profile->processes->len; i++) {
		const struct pp_profile_process *process = pp_profile_process(profile, i);

		if (process->is_selected && !process->is_running && !process->is_profiled)
			add_to_group(groups, cause_of(process, excuse), process,
				     unrecorded_ns(process));
	}
	for (size_t i = 0; i < groups->len; i++) {
		const struct process_group *group = groups->pdata[i];
		g_autofree char *list = list_of(group);
		g_autofree char *time = g_strdup_printf(", with %s of CPU time,",
							pp_format_duration(group->time_ns).text);

		g_ptr_array_add(
			sentences,
			g_strdup_printf("%s%s %s: %s.%s", list, group->time_ns ? time : "",
					excuse && has_words(group, excuse)
						? "ran outside this input"
						: "could not be profiled",
					group->words,
					group->count > MAX_LISTED
						? " `preprof report --processes` has the list."
						: ""));
	}
}

static char *describe_end(const struct pp_profile_process *process)
{
	if (!process->has_status)
		return g_strdup("killed, crashed or still running");
	if (!WIFSIGNALED(process->status))
		return g_strdup("ended by a direct system call");
	int number = WTERMSIG(process->status);
	bool is_crash = number == SIGSEGV || number == SIGBUS || number == SIGILL ||
			number == SIGFPE || number == SIGABRT || number == SIGTRAP ||
			number == SIGSYS;
	const char *verb = pp_status_is_shutdown(process->status) ? "ended by"
			   : is_crash				  ? "crashed with"
								  : "killed by";

	return sigabbrev_np(number) ? g_strdup_printf("%s SIG%s", verb, sigabbrev_np(number))
				    : g_strdup_printf("%s signal %d", verb, number);
}

/* The processes with no ending, by how they ended: those that were asked to, or all the others. */
static GPtrArray *group_by_end(const struct pp_profile *profile, bool of_shutdowns)
{
	GPtrArray *groups = g_ptr_array_new_with_free_func(group_destroy);

	for (size_t i = 0; i < profile->processes->len; i++) {
		const struct pp_profile_process *process = pp_profile_process(profile, i);
		bool is_shutdown = process->has_status && pp_status_is_shutdown(process->status);

		if (!process->is_selected || process->is_running ||
		    !pp_process_was_cut_off(process) || is_shutdown != of_shutdowns)
			continue;
		g_autofree char *end = describe_end(process);

		add_to_group(groups, end, process, process->unwritten_ns);
	}
	return groups;
}

static char *describe_tail(const struct process_group *group)
{
	if (group->time_ns == 0)
		return g_strdup("Up to the last 100 ms may be missing.");
	return g_strdup_printf("Up to %s of CPU time was not yet written, and counts as lost.",
			       pp_format_duration(group->time_ns).text);
}

void pp_describe_lost_processes(GPtrArray *sentences, const struct pp_profile *profile)
{
	g_autoptr(GPtrArray) groups = group_by_end(profile, false);

	for (size_t i = 0; i < groups->len; i++) {
		const struct process_group *group = groups->pdata[i];
		g_autofree char *list = list_of(group), *tail = describe_tail(group);

		g_ptr_array_add(sentences,
				g_strdup_printf("The recording of %s has no ending: %s. %s", list,
						group->words, tail));
	}
	describe_unprofiled(sentences, profile);
}

void pp_describe_outside(GPtrArray *sentences, const struct pp_profile *profile)
{
	g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_destroy);

	for (size_t i = 0; i < profile->processes->len; i++) {
		const struct pp_profile_process *process = pp_profile_process(profile, i);

		if (process->is_selected && pp_process_is_outside(process))
			add_to_group(groups, "", process, 0);
	}
	if (groups->len == 0)
		return;
	const struct process_group *group = groups->pdata[0];
	g_autofree char *list = list_of(group);

	g_ptr_array_add(sentences, g_strdup_printf("%s %s sampled from outside.", list,
						   group->count > 1 ? "were" : "was"));
}

void pp_describe_shutdowns(GPtrArray *sentences, const struct pp_profile *profile)
{
	/* The kernel takes about this long to end a process. */
	enum { ENDING_NS = 1000000 };
	g_autoptr(GPtrArray) groups = group_by_end(profile, true);

	for (size_t i = 0; i < groups->len; i++) {
		const struct process_group *group = groups->pdata[i];
		g_autofree char *list = list_of(group), *tail = describe_tail(group);

		if (group->time_ns == 0 || group->time_ns > group->count * ENDING_NS)
			g_ptr_array_add(sentences,
					g_strdup_printf("%s %s. %s", list, group->words, tail));
	}
}
