#include "cli/launch/group_probe.h"

#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "outside/proc/files.h"

/* The probe runs cat, so that `pkill preprof` misses it and does not look like a group's signal. */
void pp_group_probe_start(struct pp_group_probe *probe)
{
	char *const words[] = { "cat", NULL }, *const environment[] = { NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];

	probe->pid = 0;
	if (pipe2(ends, O_CLOEXEC) != 0)
		return;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO);
	if (posix_spawn(&probe->pid, "/bin/cat", &actions, NULL, words, environment) != 0)
		close(ends[1]);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[0]);
	probe->stdin_fd = ends[1];
}

static uint64_t pending_in(pid_t pid)
{
	g_autofree char *status = pp_proc_read_of(pid, "status", NULL);

	return pp_proc_field(status, "\nShdPnd:", 16);
}

/*
 * Returns the signals that the probe has had since the last call, and those from earlier calls that
 * were then still pending in this process.
 */
static uint64_t collect(struct pp_group_probe *probe)
{
	const struct pp_group_probe old = *probe;

	/* Its pending signals cannot be cleared, so a new probe takes its place. */
	if (pending_in(old.pid) != 0) {
		pp_group_probe_start(probe);
		probe->seen |= pending_in(old.pid);
		pp_group_probe_stop(&old);
	}
	uint64_t seen = probe->seen;

	if (seen != 0)
		probe->seen &= pending_in(getpid());
	return seen;
}

bool pp_group_probe_saw(struct pp_group_probe *probe, int number)
{
	return collect(probe) >> (number - 1) & 1;
}

void pp_group_probe_refresh(struct pp_group_probe *probe)
{
	collect(probe);
}

void pp_group_probe_stop(const struct pp_group_probe *probe)
{
	if (probe->pid == 0)
		return;
	close(probe->stdin_fd);
	kill(probe->pid, SIGKILL);
	waitpid(probe->pid, NULL, 0);
}
