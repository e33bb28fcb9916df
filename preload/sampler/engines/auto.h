/* Gathering the evidence on which engine suits a thread (choice.h). Context: the sampler. */
#ifndef PP_PRELOAD_SAMPLER_ENGINES_AUTO_H
#define PP_PRELOAD_SAMPLER_ENGINES_AUTO_H

#include "preload/signal_safe/state/thread.h"

/* The thread is getting a trigger. Its CPU time so far, `cpu_ns`, is no evidence. */
void pp_auto_restart(struct pp_thread *thread, uint64_t cpu_ns);

/*
 * Whether `--engine auto` would have the thread use a perf event from now on. Call it under any
 * engine, since it also counts the CPU time that the timer has misjudged.
 */
bool pp_auto_review(struct pp_thread *thread);

#endif
