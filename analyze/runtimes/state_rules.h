/*
 * The table of runtimes and interpreters. For each, it says how to recognize it, and how to tell
 * from a stack whether a thread is in managed code, in external (native) code, or trapped: held by
 * the runtime for a collection or an interpreter lock.
 */
#ifndef PP_ANALYZE_RUNTIMES_STATE_RULES_H
#define PP_ANALYZE_RUNTIMES_STATE_RULES_H

#include "analyze/model/profile.h"

#include "analyze/model/image.h"

/*
 * JIT code is managed in every runtime. Each text below but names and advice is a list of shell
 * patterns, separated by "|", or NULL. A function is "in the runtime" when only the runtime's
 * library and the C library lie between it and the managed frame that called it.
 */
struct pp_state_rule {
	const char *runtime;   /* its name */
	enum pp_runtime_id id; /* PP_RUNTIME_OTHER if nothing names its code */
	const char *libraries; /* file names of the runtime's library */
	const char *signature; /* or, where it is linked into the program, functions of it */

	const char *managed_libraries; /* precompiled managed code */
	const char *relay_libraries;   /* whose signal handlers only call the runtime's */
	const char *managed_functions; /* of the runtime's library: interpreters and the like */
	bool is_interpreter; /* whatever of its library runs under those is managed as well */
	/*
	 * For a runtime that is compiled with the program: its own functions, which are managed as
	 * far as their callers are. Of the rest, `native_functions` and any that are not among
	 * `managed_functions` are native code.
	 */
	const char *runtime_functions, *native_functions;
	const char *hidden_functions; /* whose time is that of their callers */

	const char *traps;	/* functions of its library under which a managed thread is held */
	const char *lock_waits; /* functions of the C library that it calls only to hold one */

	/*
	 * For a library without symbols. During a pause, a thread in the runtime is trapped if it
	 * runs, or if it is in one of `pause_waits` with no timeout and wakes when the pause ends.
	 * Calls from `own_waits`, which are managed functions, are the program's own waiting.
	 */
	const char *pause_waits;
	const char *own_waits;

	const char *collector_threads;
	const char *background_threads; /* that collect while the program runs */

	/* What to say if it was at work and named no code. An interpreter needs none. */
	const char *advice;

	/* For an interpreter. The last three are only for one that has a reader, and so an `id`. */
	const char *language; /* its name */
	const char *programs; /* file names, beside `libraries`, that hold it and nothing else */
	const char *versions; /* for the advice: those that are read */
	const char *own_functions;   /* in any other program that has it linked in */
	const char *shown_functions; /* of those: the work that no line of a script accounts for */
};

extern const struct pp_state_rule pp_state_rules[];
extern const size_t pp_state_rule_count;

/* Bit i stands for pp_state_rules[i]. */
typedef uint32_t pp_rule_set;

/* For each of the profile's modules, the rule of the runtime that is in it, or NULL. Free it. */
const struct pp_state_rule **pp_rules_by_module(const struct pp_profile *profile);

/* The language of a runtime that is an interpreter with a reader; else NULL. */
const char *pp_interpreted_language(uint64_t runtime);

/* Whether the file holds this interpreter and nothing else. */
bool pp_is_interpreter_file(const struct pp_state_rule *rule, const char *file_name);

/* The libraries that may lie between a runtime and the kernel. */
extern const char pp_system_libraries[];

/* The functions, of any runtime, under which a thread collects garbage. */
extern const char pp_collector_functions[];

/* Whether `name` matches one of the `patterns`, which may be NULL. */
bool pp_patterns_match(const char *patterns, const char *name);

enum pp_thread_role { PP_THREAD_ORDINARY, PP_THREAD_COLLECTS, PP_THREAD_COLLECTS_IN_BACKGROUND };

enum pp_thread_role pp_thread_role(const char *thread_name);

/* That of each of an image's threads. Free with g_free. */
uint8_t *pp_thread_roles(const struct pp_image *image);

#endif
