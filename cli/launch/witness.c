#include "cli/launch/witness.h"

#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

/* It is another program, so that killing preprof by name does not look like a group's signal. */
void pp_witness_start(struct pp_witness *witness)
{
	char *const words[] = { "cat", NULL }, *const environment[] = { NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];

	witness->pid = 0;
	if (pipe2(ends, O_CLOEXEC) != 0)
		return;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO);
	if (posix_spawn(&witness->pid, "/bin/cat", &actions, NULL, words, environment) != 0)
		close(ends[1]);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[0]);
	witness->lifeline = ends[1];
}

static uint64_t pending_in(pid_t pid)
{
	static const char key[] = "\nShdPnd:";
	g_autofree char *path = g_strdup_printf("/proc/%d/status", pid), *status = NULL;
	const char *line =
		g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, key) : NULL;

	return line ? g_ascii_strtoull(line + strlen(key), NULL, 16) : 0;
}

/* Returns the signals that it has had since the last call, or that were then still to come. */
static uint64_t collect(struct pp_witness *witness)
{
	const struct pp_witness old = *witness;

	/* Pending signals cannot be taken from it, so another has to take its place. */
	if (pending_in(old.pid) != 0) {
		pp_witness_start(witness);
		witness->seen |= pending_in(old.pid);
		pp_witness_stop(&old);
	}
	uint64_t seen = witness->seen;

	if (seen != 0)
		witness->seen &= pending_in(getpid());
	return seen;
}

bool pp_witness_saw(struct pp_witness *witness, int number)
{
	return collect(witness) >> (number - 1) & 1;
}

void pp_witness_forget_strays(struct pp_witness *witness)
{
	collect(witness);
}

void pp_witness_stop(const struct pp_witness *witness)
{
	if (witness->pid == 0)
		return;
	close(witness->lifeline);
	kill(witness->pid, SIGKILL);
	waitpid(witness->pid, NULL, 0);
}
