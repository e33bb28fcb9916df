/*
 * Tells a signal that was sent to the whole process group from one that was sent to this process,
 * which siginfo does not. The witness is an idle child, in which the group's signals stay pending.
 * The kernel signals a group's newest member first, so it has them before this process does.
 */
#ifndef PP_CLI_LAUNCH_WITNESS_H
#define PP_CLI_LAUNCH_WITNESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct pp_witness {
	pid_t pid;     /* 0 if none could be started; then no signal is seen */
	int lifeline;  /* it ends when this is closed */
	uint64_t seen; /* a bit for each signal that is yet to be asked about */
};

/* All signals must be blocked, and stay so. */
void pp_witness_start(struct pp_witness *witness);

/* Ask once about each signal that this process has taken. */
bool pp_witness_saw(struct pp_witness *witness, int number);

/* Call this often: a signal to the witness alone would make the next of its kind seem the group's.
 */
void pp_witness_forget_strays(struct pp_witness *witness);

void pp_witness_stop(const struct pp_witness *witness);

#endif
