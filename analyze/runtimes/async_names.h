/*
 * Which frames of a runtime resume async tasks, and which are only the machinery around that
 * ("plumbing") and are hidden. They are known by name, as analyze/runtimes/jit_names.h and the
 * symbolizer give it. A "boundary" is a frame at which a scheduler's stack turns into a task's.
 */
#ifndef PP_ANALYZE_RUNTIMES_ASYNC_NAMES_H
#define PP_ANALYZE_RUNTIMES_ASYNC_NAMES_H

#include <glib.h>

/* All but the first are hidden. */
enum pp_async_role {
	PP_ASYNC_NONE,
	PP_ASYNC_STARTS_METHOD, /* an async method's first call, whose caller is on the stack */
	PP_ASYNC_PLUMBING,
	PP_ASYNC_RESUMES_METHOD,  /* a boundary: the frames after it are an async method's */
	PP_ASYNC_RUNS_DELEGATE,	  /* a boundary: they are those of Task.Run and the like */
	PP_ASYNC_RESUMES_UNKNOWN, /* a boundary for which TplEventSource names no task */
};

struct pp_async_name {
	const char *pattern; /* with * and ?, for a name without its generic arguments */
	enum pp_async_role role;
};

/* The first that matches counts. Ends with a NULL pattern. */
extern const struct pp_async_name pp_async_names[];

enum pp_async_role pp_async_role(const char *function);

/* Every `char *` below is freed with g_free. */
char *pp_without_generic_arguments(const char *function);

/*
 * For "Type+<Method>d__5.MoveNext": returns "Type.Method", and sets `*machine_ret` to
 * "<Method>d__5". NULL if the function is not a state machine's.
 */
char *pp_state_machine_method(const char *function, char **machine_ret);

/* "Method" for "<Method>d__5". Any other name is kept whole. */
char *pp_state_machine_short_name(const char *machine);

#endif
