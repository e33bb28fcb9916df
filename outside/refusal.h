/* Whether the kernel lets us sample a process, and words for the setting that does not. */
#ifndef PP_OUTSIDE_REFUSAL_H
#define PP_OUTSIDE_REFUSAL_H

#include "outside/sampling/model.h"

/* Its codes are values of errno. */
#define PP_OUTSIDE_ERROR g_quark_from_static_string("pp-outside-error")

/* False unless it lives and runs a 64-bit program. `process_fd` may be -1. */
bool pp_refusal_check_process(int process_fd, pid_t pid, struct pp_task_stat *stat_ret,
			      GError **error);

/* The errno with which ptrace would refuse it, or 0. Nothing is traced to find that out. */
int pp_refusal_of_stops(int process_fd, pid_t pid);

/* For a process that can have neither perf events nor stops. */
void pp_refusal_explain(int process_fd, pid_t pid, int perf_error, int stop_error, GError **error);

/* For one that has perf events alone: write what its recording lacks. */
void pp_refusal_note(struct pp_sampled_image *image, int stop_error);

#endif
