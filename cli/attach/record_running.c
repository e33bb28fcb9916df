#include "cli/attach/record_running.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "analyze/base/units.h"
#include "analyze/input/inputs.h"
#include "cli/attach/recorder.h"
#include "cli/attach/target.h"
#include "cli/base/run_folder.h"
#include "cli/launch/record_summary.h"
#include "outside/proc/clock.h"

static bool find_targets(char *const *lists, GArray *pids, GError **error)
{
	for (; *lists; lists++)
		if (!pp_targets_parse(*lists, pids, error))
			return false;
	for (size_t i = 0; i < pids->len; i++)
		if (!pp_target_check(g_array_index(pids, pid_t, i), error))
			return false;
	return true;
}

/* Under nohup a hangup is not to stop it. Ctrl-C is, though a shell ignores it for a job with &. */
static sigset_t block_stop_signals(void)
{
	struct sigaction on_hangup;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	return signals;
}

static void await_end(const struct pp_recorder *recorder, const sigset_t *signals)
{
	struct pollfd ends[] = { { pp_recorder_descriptor(recorder), POLLIN, 0 },
				 { signalfd(-1, signals, SFD_CLOEXEC), POLLIN, 0 } };

	TEMP_FAILURE_RETRY(poll(ends, G_N_ELEMENTS(ends), -1));
	close(ends[1].fd);
}

static void say_begun(const char *whom, uint64_t duration_ns)
{
	if (duration_ns)
		pp_say("recording %s for %s; Ctrl-C stops sooner", whom,
		       pp_format_duration(duration_ns).text);
	else
		pp_say("recording %s until Ctrl-C", whom);
}

int pp_record_running(const struct pp_record_request *request)
{
	g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
	g_autoptr(GError) error = NULL;

	if (!find_targets(request->pid_lists, pids, &error))
		return pp_fail(error);
	sigset_t signals = block_stop_signals();
	g_autofree char *run = pp_run_begin(request->settings.output ?: PP_DEFAULT_INPUT, &error);

	if (!run) {
		pp_say("%s (-o names another folder)", error->message);
		return PP_EXIT_FAILED;
	}
	struct pp_recorder *recorder = pp_recorder_start(
		&(struct pp_recorder_options){ .run = run,
					       .settings = request->settings,
					       .duration_ns = request->duration_ns,
					       .keeps_binaries = true,
					       .pids = (const void *)pids->data,
					       .pid_count = pids->len,
					       .is_outside_only = request->is_outside },
		&error);

	if (!recorder) {
		pp_run_discard(run);
		return pp_fail(error);
	}
	uint64_t start_ns = pp_monotonic_ns();
	g_autofree char *whom =
		pids->len == 1 ? g_strdup_printf("process %d", pp_recorder_target(recorder))
			       : g_strdup_printf("%u processes", pids->len);

	say_begun(whom, request->duration_ns);
	await_end(recorder, &signals);

	uint64_t elapsed_ns = pp_monotonic_ns() - start_ns;
	struct pp_recorder_result result = pp_recorder_finish(recorder);

	pp_child_allow_interruption();
	if (!result.is_whole)
		pp_say("the recorder was killed after %s", pp_format_duration(elapsed_ns).text);
	else if (result.has_ended)
		pp_say("%s ended after %s", whom, pp_format_duration(elapsed_ns).text);
	if (*result.refusals)
		pp_say("%s", result.refusals);
	/* rmdir fails if anything was recorded. */
	if (rmdir(run) == 0) {
		pp_say("nothing was recorded");
		return PP_EXIT_FAILED;
	}
	return pp_record_summarize(run, NULL) && result.is_whole ? PP_EXIT_OK : PP_EXIT_FAILED;
}
