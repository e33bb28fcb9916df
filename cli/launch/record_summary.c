#include "cli/launch/record_summary.h"

#include <signal.h>
#include <sys/stat.h>

#include "analyze/base/units.h"
#include "analyze/input/load.h"
#include "analyze/passes/processes.h"
#include "analyze/store/keep.h"
#include "cli/base/command.h"
#include "cli/base/run_folder.h"
#include "output/views/health_notes.h"

static uint64_t total_size(const GPtrArray *files)
{
	uint64_t bytes = 0;
	struct stat status;

	for (size_t i = 0; i < files->len; i++)
		bytes += stat(files->pdata[i], &status) == 0 ? status.st_size : 0;
	return bytes;
}

static void say_what_was_written(const char *run, const struct pp_profile *profile,
				 const struct pp_health *health)
{
	const GPtrArray *images = profile->recording->images;
	uint64_t samples = 0;

	for (size_t i = 0; i < images->len; i++)
		samples += ((const struct pp_image *)images->pdata[i])->samples->len;
	pp_say("wrote %s of %s (%s) to %s", pp_plural(samples, "sample", "samples").text,
	       pp_plural(health->processes, "process", "processes").text,
	       pp_format_size(total_size(profile->recording->files)).text, run);
}

/*
 * The total is the larger of two counts. What wait4 reported includes processes that left no
 * recording; the recordings include processes that nobody waited for.
 */
static void say_coverage(const struct pp_health *health, const struct pp_child *child)
{
	uint64_t own_ns = health->sampler_cpu_ns - health->recorder_cpu_ns;
	uint64_t waited_ns = child ? child->cpu_ns - MIN(child->cpu_ns, own_ns) : 0;
	uint64_t used_ns =
		MAX(waited_ns, health->cpu_ns + health->unprofiled_cpu_ns + health->unseen_cpu_ns);

	pp_say("%s %.2f of the %.2f CPU seconds that the %s used",
	       health->lacks_early_pieces ? "the pieces that were kept hold" : "sampled",
	       (double)health->sampled_cpu_ns / 1e9, (double)used_ns / 1e9,
	       health->processes > 1 ? "process tree" : "program");
}

struct survivors {
	size_t with_library, others;
};

/*
 * Mark and count the processes that outlive the program, such as daemons. Their recordings have no
 * ending yet, and one that is in an exec has none at all, but neither is a loss.
 */
static struct survivors mark_running(struct pp_profile *profile, const struct pp_child *child)
{
	struct survivors count = { 0 };

	for (size_t i = 0; i < profile->processes->len; i++) {
		struct pp_profile_process *process = pp_profile_process(profile, i);

		if (process->pid == (uint32_t)child->pid && !process->has_status)
			pp_process_set_status(process, child->status);
		process->is_running = !process->has_status && process->pid > 1 &&
				      kill((pid_t)process->pid, 0) == 0;
		if (process->is_running && pp_process_is_outside(process))
			count.others++;
		else if (process->is_running)
			count.with_library++;
	}
	return count;
}

static void say_how_to_look(const char *run)
{
	g_autofree char *safe = run[0] == '-' ? g_strconcat("./", run, NULL) : g_strdup(run);
	g_autofree char *word = pp_arguments_join((struct pp_bytes){ safe, strlen(safe) + 1 });

	pp_say("to see it: preprof report %s", word);
	pp_say("as a page: preprof export --format html -o profile.html %s", word);
}

bool pp_record_summarize(const char *path, const struct pp_child *child)
{
	const char *run = pp_path_shortened(path);
	g_autoptr(GError) error = NULL;

	if (!g_file_test(run, G_FILE_TEST_EXISTS)) {
		pp_say("the recording is lost: %s was removed while the program ran", run);
		return false;
	}
	struct pp_recording *recording = pp_recording_load((const char *[]){ run, NULL },
							   &(struct pp_load_options){ 0 }, &error);

	if (!recording) {
		pp_say("nothing was recorded: %s", error->message);
		return false;
	}
	if (!pp_keep_binaries(recording, NULL, &error))
		pp_recording_warn(recording, "%s", error->message);
	g_autoptr(pp_profile) profile = pp_profile_create(recording);

	pp_find_processes(profile);

	struct survivors running = child ? mark_running(profile, child) : (struct survivors){ 0 };
	g_autoptr(pp_health) health = pp_health_create(profile);
	g_autoptr(pp_health_notes) notes = pp_health_notes_create(profile, health);

	say_what_was_written(run, profile, health);
	say_coverage(health, child);
	if (running.with_library > 0)
		pp_say("the program left %s running, so the recording may still grow",
		       pp_plural(running.with_library, "process", "processes").text);
	if (running.others > 0)
		pp_say("the program left %s running, which only `preprof record -p` can sample now",
		       pp_plural(running.others, "process", "processes").text);
	for (size_t i = 0; i < recording->warnings->len; i++)
		pp_say("%s", (const char *)recording->warnings->pdata[i]);
	for (size_t i = 0; i < notes->sentences->len; i++)
		pp_say("%s", (const char *)notes->sentences->pdata[i]);
	say_how_to_look(run);
	return true;
}
