/*
 * The queue of records other than samples, from any thread to the sampler. It keeps their order,
 * and grows by mmap as needed, up to 1 GB, since a name that is lost stays lost.
 *
 * Context: putting is lock-free and may be done anywhere: handler, sampler, vfork child.
 *          A forked child keeps only the records that describe JIT code, runtimes, and the heap
 *          with the modules of its stacks.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_RECORD_QUEUE_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_RECORD_QUEUE_H

#include "format/stream/records.h"

/* Copies the record and its blobs. A time of 0 becomes now. What is lost is counted. */
void pp_queue_put(const struct pp_record *record);

/* The same, with `words`, which may be NULL, as the first blob: each of them and its NUL. */
void pp_queue_put_words(const struct pp_record *record, char *const *words);

/*
 * The same, with `head` before the bytes of the first blob, which is then aligned to 8. This one
 * works before the library is active too. False if the record is lost.
 */
bool pp_queue_put_joined(const struct pp_record *record, struct pp_bytes head);

/* A sentence for the user, with an errno or 0. */
void pp_note(const char *text, int error);

/* For the sampler: hand over what was put so far, oldest first. */
void pp_queue_drain(void (*take)(const struct pp_record *record));

#endif
