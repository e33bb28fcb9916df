/*
 * The ELF objects that stacks pass through, and so this process as the unwinder's target. Each
 * object gets a MODULE record when a walk first meets it. Async-signal-safe.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_MODULES_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_MODULES_H

#include "format/common.h"
#include "preload/signal_safe/state/file_tables.h"
#include "unwind/memory/target.h"
#include "unwind/unwinder.h"

/* The one unwinder of this process. Its JIT ranges are written through blocking/jit_code.h. */
extern struct pp_unwinder pp_own_unwinder;

/* This process now, for a walk on any of its threads. The caller may add a view of the stack. */
struct pp_target pp_modules_target(void);

/* Start to fetch what that will read. */
void pp_modules_prefetch(void);

/* The latest address that a walk met outside all objects since the last call, or 0. */
uint64_t pp_modules_take_unknown_address(void);

/* In the constructor: the object at this address will need its file's tables from the start. */
void pp_modules_expect_tableless(uint64_t avma);

/* For the sampler: an object in which a walk has met code with no unwind table. Each comes once. */
bool pp_modules_take_tableless(struct pp_object_instance *object_ret);

/* An object has got file tables, so walks must not use what they have cached. */
void pp_modules_forget_rules(void);

/* A part of an object that stays loaded has a copy, which is to get the same symbols. */
void pp_modules_announce_copy(uint64_t avma, uint64_t copy_avma, uint64_t size);

/* Go's table of functions in the object at this address. False if it has no Go code. */
bool pp_modules_go_table(uint64_t avma, struct pp_go_table *table_ret);

/* In the constructor: the object with this load bias is there from the start. False when full. */
bool pp_modules_add_permanent(uint64_t bias);

/* Whether the object at this address was there at the start, and so is never unloaded. */
bool pp_modules_is_permanent(uint64_t avma);

/*
 * Around a call that may unload objects, on the thread that makes it. Meanwhile walks remember and
 * reuse nothing, since another object can come to the same address.
 */
void pp_modules_begin_unload(void);
void pp_modules_end_unload(void);

/* Between those two, with the loader's list locked: record and forget the objects that are gone. */
void pp_modules_forget_unloaded(void);

/* While no thread walks: have each object announced again when a walk next meets it. */
void pp_modules_forget_all(void);

bool pp_modules_is_unloading(void);

/* When an object was last unloaded, or 0. */
uint64_t pp_modules_unloaded_ns(void);

#endif
