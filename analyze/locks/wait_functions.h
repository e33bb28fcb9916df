/*
 * What the innermost functions of a stack say of a wait: whether it is for a lock, and where the
 * libraries' plumbing ends and the program begins.
 */
#ifndef PP_ANALYZE_LOCKS_WAIT_FUNCTIONS_H
#define PP_ANALYZE_LOCKS_WAIT_FUNCTIONS_H

#include "analyze/model/profile.h"

typedef struct pp_wait_functions pp_wait_functions;

/* It remembers what it has found of each function, and so serves one pass. */
struct pp_wait_functions *pp_wait_functions_create(const struct pp_profile *profile);
void pp_wait_functions_destroy(struct pp_wait_functions *functions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_wait_functions, pp_wait_functions_destroy)

/* Whether the stack's leaf is of the C library, be that linked statically. */
bool pp_leaf_is_libc(struct pp_wait_functions *functions, uint32_t stack);

/*
 * The stack without its innermost frames of libc, of the standard libraries of C++ and Rust, and of
 * other locks. PP_EMPTY_STACK if no frame is the program's.
 */
uint32_t pp_own_caller(struct pp_wait_functions *functions, uint32_t stack);

enum pp_wait_verdict {
	PP_WAIT_UNTOLD,	   /* no function is a known one */
	PP_WAIT_IDLE,	   /* a semaphore, a barrier, a join, a parked thread */
	PP_WAIT_CONDITION, /* idle, unless it is the mutex that is being taken again */
	PP_WAIT_LOCK,
};

struct pp_wait_reading {
	enum pp_wait_verdict verdict;
	/* For a lock: */
	enum pp_lock_kind kind;
	bool is_parked;	      /* the futex is the thread's own, so the lock's address is unknown */
	uint8_t futex_offset; /* in the lock, if its shape does not tell */
};

/* For a stack that is blocked in a futex. */
struct pp_wait_reading pp_read_wait(struct pp_wait_functions *functions, uint32_t stack);

#endif
