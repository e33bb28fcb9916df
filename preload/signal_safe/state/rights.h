/*
 * The sampler shares the host's memory, so it must have no right that the host has given up. Linux
 * keeps rights for each thread. The sampler takes those of one, its **model**: the first thread, or
 * another once that has ended. Async-signal-safe.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_RIGHTS_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_RIGHTS_H

#include <stdatomic.h>

#include "preload/signal_safe/state/thread.h"

struct pp_rights {
	_Atomic uint32_t model_tid;
	/* What /proc may show of the model without a sandbox that we have not seen. */
	uint32_t filters_at_start;
	_Atomic bool has_no_new_privs;
	uint64_t credentials_hash; /* of those that the sampler is known to have, or 0 */
	/* Some thread is in a Landlock domain that the sampler has entered too; or has not. */
	_Atomic bool has_followed_landlock, has_other_landlock;
	/*
	 * The sampler has a copy of a seccomp filter and not the filter itself. The kernel then
	 * refuses SECCOMP_FILTER_FLAG_TSYNC for as long as the sampler lives.
	 */
	_Atomic bool has_copied_filter;
	/* See pp_rights_probe. */
	_Atomic uint32_t probed_pid;
	_Atomic bool was_probe_denied;
};

extern struct pp_rights pp_rights;

/* Whether the calling thread is the model, in a process that is being recorded. */
bool pp_rights_is_model(void);

/*
 * /proc does not show a Landlock domain, but a thread in one may not look into a process outside.
 * This tries that on `probed_pid`, and returns 0 or a negative errno.
 */
long pp_rights_probe(void);

/* In the handler, if the sampler has set `is_asked_to_probe`: set `was_probe_denied`. */
void pp_rights_answer_probe(struct pp_thread *thread);

#endif
