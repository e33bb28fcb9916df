/*
 * Makes the files of those processes of root's run that have become a user who cannot reach it
 * (format/control/broker.h). It hands out no folder, since ".." would lead from there to all that
 * lies between the run and the folder that is closed to that user.
 */
#ifndef PP_CLI_LAUNCH_BROKER_H
#define PP_CLI_LAUNCH_BROKER_H

struct pp_broker;

/*
 * Listen, and put the key into this process's environment. NULL if this process is not root's, or
 * can have no socket; the other functions take that too.
 */
struct pp_broker *pp_broker_create(const char *run);

/* The one descriptor that it has until it serves, above those of the standard streams; or -1. */
int pp_broker_descriptor(const struct pp_broker *broker);

/* Answer from now on, on a thread that has the caller's signal mask. */
void pp_broker_serve(struct pp_broker *broker);

void pp_broker_destroy(struct pp_broker *broker);

#endif
