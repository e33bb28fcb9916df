/*
 * The queue of records on their way to the recording. It grows as needed and keeps their order.
 * Context: putting is lock-free and may be done anywhere: handler, sampler, vfork child.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_RECORD_QUEUE_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_RECORD_QUEUE_H

#include "format/stream/records.h"

/* Copies the record and its blobs. A time of 0 becomes now. What is lost is counted. */
void pp_queue_put(const struct pp_record *record);

/* The same, with `words`, which may be NULL, as blob 0: each of them and its NUL. */
void pp_queue_put_words(const struct pp_record *record, char *const *words);

/* A sentence for the user, with an errno or 0. */
void pp_note(const char *text, int error);
void pp_counter_add(enum pp_counter counter, uint64_t amount);

/* For the sampler: hand over what was put so far, the counts last. */
void pp_queue_drain(void (*take)(const struct pp_record *record));

/* In a forked child: of what its parent had not written, keep only what describes JIT code. */
void pp_queue_after_fork(void);

#endif
