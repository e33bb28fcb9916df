/* What /proc says of a process. */
#ifndef PP_CLI_ATTACH_PROCESS_FACTS_H
#define PP_CLI_ATTACH_PROCESS_FACTS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct pp_process_facts {
	pid_t parent_pid, session;
	uint64_t start_ticks; /* with the id, it tells a process from a later one */
	/*
	 * Where its first stack began. Each exec draws it anew, and a fork keeps it. It is 0 during
	 * an exec or an exit, and for a process that we may not look into.
	 */
	uint64_t stack_avma;
	bool is_hidden; /* we may not look into it */
	bool is_thread; /* the id is that of a thread other than its process's first */
	bool is_kernel_thread;
	bool has_ended; /* it is a zombie, and so are all its threads */
	bool has_exec;	/* it has called exec since its fork */
};

/* Parse the text of /proc/PID/stat. */
bool pp_process_facts_parse(const char *text, struct pp_process_facts *facts_ret);

/* False if there is no such process or thread. */
bool pp_process_facts_read(pid_t pid, struct pp_process_facts *facts_ret);

/* 0 if there is no such thread. */
pid_t pp_process_of_thread(pid_t tid);

/* The CPU time of all its threads; 0 if there is no such process. */
uint64_t pp_process_cpu_ns(pid_t pid);

/* A variable in the environment that it was started with, or NULL. Free it with g_free. */
char *pp_process_variable(pid_t pid, const char *name);

#endif
