/*
 * Which sinks have been sent something: a thread's name, a stack, a JIT function, a task. This is
 * the one way in which a sink that begins late (a live capture, a rotated piece, the file of a
 * forked child) comes to get what it missed: keep a set beside the thing, and before a sink needs
 * the thing, send it if the set lacks that sink.
 *
 * Sinks go by their index. One that is opened is in no set, though it may get the index of one that
 * was, and no set has to be visited for that. Context: the sampler.
 */
#ifndef PP_PRELOAD_SAMPLER_RECORD_SINK_SET_H
#define PP_PRELOAD_SAMPLER_RECORD_SINK_SET_H

#include "format/common.h"

enum { PP_MAX_SINKS = 16 };

/* Zero is empty. */
typedef uint64_t pp_sink_set_t;

/* A new sink has this index. */
void pp_sink_sets_renew(unsigned index);

/* The set of every sink that is open now. */
pp_sink_set_t pp_sink_set_all(void);

bool pp_sink_set_has(pp_sink_set_t set, unsigned index);

/* Returns whether the set lacked it. */
bool pp_sink_set_add(pp_sink_set_t *set, unsigned index);

void pp_sink_set_remove(pp_sink_set_t *set, unsigned index);

#endif
