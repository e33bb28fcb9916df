/*
 * All that the host's threads can ask of the sampler. They pass one of these to pp_sampler_call,
 * and it runs on the sampler. Each returns 0 unless it says otherwise; the comments name the
 * arguments.
 */
#ifndef PP_PRELOAD_SAMPLER_MAIN_JOBS_H
#define PP_PRELOAD_SAMPLER_MAIN_JOBS_H

/* (enum pp_detach_reason, wait status): write everything out, and end the thread. */
long pp_job_leave(const long *arguments);

/* (the thread that calls exec, or NULL): write everything out, and then write nothing more. */
long pp_job_prepare_exec(const long *arguments);
long pp_job_exec_failed(const long *arguments);

/* (is paused): whether the file gets samples. */
long pp_job_set_paused(const long *arguments);

/* (is suspended): around a change of our signal, stop every trigger and start them again. */
long pp_job_suspend_triggers(const long *arguments);

/* These follow the model into fewer rights, and return 1 if they fail. */
long pp_job_follow_credentials(const long *arguments);	/* (const struct pp_credentials *) */
long pp_job_follow_option(const long *arguments);	/* (the five arguments of prctl) */
long pp_job_follow_surroundings(const long *arguments); /* (): root directory and namespaces */
long pp_job_follow_filter(const long *arguments);	/* (const struct sock_fprog *) */
long pp_job_follow_landlock(const long *arguments);	/* (the ruleset's descriptor, flags) */

/* For mlockall. The second takes (is on fault), and returns 1 if it succeeds. */
long pp_job_unlock_own_memory(const long *arguments);
long pp_job_lock_hosts_memory(const long *arguments);

/* Returns how many threads the process has, the sampler among them, or 0 if that is unknown. */
long pp_job_count_threads(const long *arguments);

/* Open what a seccomp filter may forbid to open. */
long pp_job_prepare_for_filter(const long *arguments);

/* The process is about to kill itself. */
long pp_job_write_all(const long *arguments);

long pp_job_open_jitdump(const long *arguments);

/* (device, is wanted): see pp_release_request, whose result it returns. */
long pp_job_request_release(const long *arguments);

/*
 * (note, errno): the one exception. When no sampler thread can be made, the host thread that tried
 * calls this itself, with signals blocked, to write why.
 */
long pp_job_give_up(const long *arguments);

#endif
