/*
 * Giving a thread's CPU time to samples, so that their weights add up to its clock.
 *
 * A perf sample stands for one period. What perf leaves out is system time, and goes to a stop that
 * finds the thread in the kernel. Where there is no perf event, or its copy of the stack will not
 * do, each stop gets all the time since the one before.
 */
#ifndef PP_OUTSIDE_SAMPLING_CPU_TIME_H
#define PP_OUTSIDE_SAMPLING_CPU_TIME_H

#include "outside/sampling/model.h"

/* For a thread that is older than its image: count from now, or from where `before` ended. */
void pp_cpu_time_begin(struct pp_outside_thread *thread);
void pp_cpu_time_carry_on(struct pp_outside_thread *thread, const struct pp_outside_thread *before);

/* Take in a reading of its clocks. */
void pp_cpu_time_read(struct pp_outside_thread *thread, struct pp_task_clocks clocks);

/* After that, at each look: ask it to stop if it runs and has time that needs a sample. */
void pp_cpu_time_look(struct pp_outside_thread *thread, bool is_running, uint64_t now_ns);

void pp_cpu_time_take_stop(struct pp_outside_thread *thread, const struct pp_stopped *stopped);
void pp_cpu_time_take_perf(struct pp_outside_thread *thread, const struct pp_perf_record *record);

/* Nothing more will be seen of it. `has_exited` if that is why. */
void pp_cpu_time_end(struct pp_outside_thread *thread, uint64_t time_ns, bool has_exited);

#endif
