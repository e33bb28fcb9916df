/* This process image, as the library knows it. Written at start-up and after fork, and only then.
 */
#ifndef PP_PRELOAD_HOST_START_RUN_H
#define PP_PRELOAD_HOST_START_RUN_H

#include <linux/limits.h>

#include "format/settings/settings.h"
#include "preload/signal_safe/base/sys.h"

struct pp_process {
	struct pp_settings settings; /* its paths are absolute copies */
	struct pp_bytes arguments;   /* each ends with a NUL */
	const char *library_path;    /* of libpreprof.so, absolute */
	const char *folder;	     /* the working directory at the start */
	const char *run_folder;	     /* absolute */
	uint64_t start_ns;
	uint64_t tick_ns;
	uint32_t pid, parent_pid;
	bool is_fork;
	bool began_run;
	bool is_recorded; /* and so are the children that it forks */
	bool has_begun;	  /* the constructor has run */
};

extern struct pp_process pp_process;

/* Whether the library is at work in this address space. No system call. */
bool pp_is_active(void);

/* The same, but false in a vfork child too. Costs a system call. */
bool pp_is_own_process(void);

/* Whether the constructor will try to start. May be called before it. */
bool pp_process_may_start(void);

/* Take in the settings and make the run's folder. If that fails, says why and returns false. */
bool pp_process_start(int argc, char **argv);
void pp_process_after_fork(void);
void pp_process_set_active(bool is_active);

/* One line on stderr. Children are then left alone, so that a tree complains once. */
void pp_process_complain(const char *path, long error);

#endif
