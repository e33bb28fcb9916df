/*
 * Tells a signal that was sent to the whole process group from one that was sent to this process
 * alone, which siginfo does not. The probe is an idle child with all signals blocked, so the
 * group's signals stay pending in it and show in /proc/PID/status. The kernel signals a group's
 * newest member first, so the probe has them before this process does.
 */
#ifndef PP_CLI_LAUNCH_GROUP_PROBE_H
#define PP_CLI_LAUNCH_GROUP_PROBE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct pp_group_probe {
	pid_t pid;     /* 0 if none could be started; then no signal is seen */
	int stdin_fd;  /* a pipe to it: it exits when this is closed */
	uint64_t seen; /* a bit for each signal that is yet to be asked about */
};

/* All signals must be blocked, and stay so. */
void pp_group_probe_start(struct pp_group_probe *probe);

/* Whether the probe got this signal too. Ask once for each signal that this process has taken. */
bool pp_group_probe_saw(struct pp_group_probe *probe, int number);

/*
 * Forget the signals that only the probe got. Call it often: each of them would make our next
 * signal of that number look like the group's.
 */
void pp_group_probe_refresh(struct pp_group_probe *probe);

void pp_group_probe_stop(const struct pp_group_probe *probe);

#endif
