/*
 * Finds the descendants of some processes, present and future, with no help from the kernel but
 * /proc. While no process is born a look costs one read; otherwise it visits only the new ids.
 *
 * An orphan whose parent was never seen is taken only on proof that it belongs.
 */
#ifndef PP_CLI_ATTACH_DESCENDANTS_H
#define PP_CLI_ATTACH_DESCENDANTS_H

#include "cli/attach/process_facts.h"

struct pp_descendants_options {
	pid_t excluded_pid; /* never taken, nor are its descendants; or 0 */
	const char *run;    /* an orphan belongs if its PREPROF_RUN is this; borrowed, or NULL */
	/* Called for each that joins. Its id may be that of an earlier one, which has ended. */
	void (*on_found)(pid_t pid, void *context);
	void *context;
};

struct pp_descendants *pp_descendants_new(const struct pp_descendants_options *options);
void pp_descendants_free(struct pp_descendants *tree);

/* A process that is known to belong, with what is known of it now. `on_found` is not called. */
void pp_descendants_note(struct pp_descendants *tree, pid_t pid, const struct pp_task_stat *facts);

/* Whether it was found or noted, and its id has not gone to another since. */
bool pp_descendants_has(const struct pp_descendants *tree, pid_t pid);

/* It has ended. */
void pp_descendants_forget(struct pp_descendants *tree, pid_t pid);

/* Look at every process there is. */
void pp_descendants_find_all(struct pp_descendants *tree);

/* Look at those that were born since the last look, or since the tree was made. */
void pp_descendants_find_new(struct pp_descendants *tree);

/* Have the next look begin after this process, which was born before the tree was made. */
void pp_descendants_find_since(struct pp_descendants *tree, pid_t pid);

#endif
