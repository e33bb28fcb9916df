/*
 * The stacks of sampled blocks, each kept once. Those that no live block has are dropped when they
 * pile up, and get a new id if they come again. Context: the sampler. A forked child inherits them.
 */
#ifndef PP_PRELOAD_SAMPLER_HEAP_STACKS_H
#define PP_PRELOAD_SAMPLER_HEAP_STACKS_H

#include "preload/blocking/heap/changes.h"
#include "preload/sampler/record/sink.h"

struct pp_kept_stack;

/* The sample's stack, until it is released. NULL for want of memory. */
struct pp_kept_stack *pp_kept_stack_acquire(const struct pp_heap_sample *sample);
void pp_kept_stack_release(struct pp_kept_stack *stack);

uint64_t pp_kept_stack_id(const struct pp_kept_stack *stack);

/* Write its HEAP_STACK record, and what names its frames, unless the sink has them. */
void pp_kept_stack_send(struct pp_kept_stack *stack, struct pp_sink *sink);

void pp_kept_stacks_after_fork(void);

#endif
