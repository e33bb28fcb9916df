/* A child process for the stopper's tests, and driving a stopper against it. */
#ifndef PP_TESTS_STOPPED_CHILD_H
#define PP_TESTS_STOPPED_CHILD_H

#include <errno.h>
#include <glib.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "outside/stop/stopper.h"

/* Check's assertions do not work in the child. */
#define CHILD_REQUIRE(holds)                                                                       \
	do {                                                                                       \
		if (!(holds)) {                                                                    \
			fprintf(stderr, "line %d: %s (errno %d)\n", __LINE__, #holds, errno);      \
			_exit(1);                                                                  \
		}                                                                                  \
	} while (0)

/* Check's own time limit ends a wait that is in vain. */
#define WAIT_UNTIL(condition)                                                                      \
	while (!(condition))                                                                       \
	g_usleep(100)

/* In memory that children share. */
extern struct pp_stop_scene {
	struct pp_stopper *stopper;
	atomic_int stop_count, kernel_count;
	struct pp_stopped last;
	atomic_int step, tid, count; /* for the test's own use */
} * pp_scene;

/* For tcase_add_checked_fixture. */
void pp_scene_set_up(void);
void pp_scene_tear_down(void);

/* Free the stopper, and make a new one. */
void pp_scene_renew_stopper(void);

/* It exits with 0 after `body`, dies with its parent, and may be traced by its siblings. */
pid_t pp_scene_fork(void (*body)(int), int argument);

/* R, S, D, T, t or Z; or 0 if the thread is gone. */
char pp_scene_state(pid_t tid);

/* Wait until the thread sleeps in that system call, serving the stopper meanwhile. */
void pp_scene_await_call(pid_t tid, long number);

/* Serve the stopper until it has let the thread go. */
void pp_scene_await_release(pid_t tid);

/* Stop the thread once. It may still be held afterwards. */
void pp_scene_stop(pid_t pid, pid_t tid);

/* Stop a child's main thread `count` times, whatever it is doing. */
void pp_scene_stop_often(pid_t pid, int count);

/* Serve the stopper until the child has ended. Returns its status. */
int pp_scene_reap(pid_t pid);

#endif
