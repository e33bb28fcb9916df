/*
 * This process image: one program in one process, from its start, fork or exec. Async-signal-safe.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_PROCESS_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_PROCESS_H

#include <linux/limits.h>

#include "format/common.h"
#include "format/settings/settings.h"

/* The constructor fills it in, and a forked child renews the ids and the start. All else reads. */
struct pp_process {
	struct pp_settings settings; /* its paths are absolute copies */
	struct pp_bytes arguments;   /* each ends with a NUL */
	const char *program_path;    /* as given to exec */
	const char *library_path;    /* of libpreprof.so, absolute */
	const char *folder;	     /* the working directory at the start; empty if unknown */
	const char *run_folder;	     /* absolute: the run, or the user's folder in root's run */
	const char *run_key;	     /* see format/control/broker.h; empty if there is no broker */
	const char *socket_folder;   /* TMPDIR, which the abstract socket is named after */
	uint64_t start_ns;
	uint64_t tick_ns;	 /* the period of the kernel's scheduler tick */
	bool times_user_only;	 /* timers must not fire in the kernel; see timer.h */
	uint64_t stack_top_avma; /* above the first thread's frames */
	uint64_t title_avma;	 /* where the kernel put the first argument; 0 if unknown */
	uint64_t vdso_avma;
	uint32_t pid, parent_pid;
	uint32_t fork_depth; /* how many forks lie between this image and an exec */
	bool began_run;	     /* it made the run's folder, or is a fork of the one that did */
	bool has_begun;	     /* the constructor has run */
	uint32_t page_size;
};

extern struct pp_process pp_process;

/* Make the library active. False for want of memory. */
bool pp_process_activate(void);

/* The recording has ended, for this process and for those that it forks. */
void pp_process_deactivate(void);

/* Whether the library is at work in this address space. No system call. */
bool pp_is_active(void);

/* The same, but false in a vfork child too. Costs a system call. */
bool pp_is_own_process(void);

/* A vfork child shares our memory, but has its own signal actions, mask and pid. */
bool pp_is_vfork_child(void);

/* In a forked child, which is not active yet: whether its parent was. */
bool pp_process_parent_was_active(void);

#endif
