/* What /proc says of a process that is known by its id alone. */
#ifndef PP_CLI_ATTACH_PROCESS_FACTS_H
#define PP_CLI_ATTACH_PROCESS_FACTS_H

#include "outside/proc/task.h"

/* False if there is no such process or thread. */
bool pp_process_facts_read(pid_t pid, struct pp_task_stat *facts_ret);

/* It is a zombie, and so are all its threads. */
static inline bool pp_process_has_ended(const struct pp_task_stat *facts)
{
	return pp_task_has_ended(facts) && facts->thread_count <= 1;
}

/* 0 if there is no such thread. */
pid_t pp_process_of_thread(pid_t tid);

/* A variable in the environment that it was started with, or NULL. Free it with g_free. */
char *pp_process_variable(pid_t pid, const char *name);

#endif
