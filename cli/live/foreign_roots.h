/* The root folders of captured processes in containers, where paths mean other files than here. */
#ifndef PP_CLI_LIVE_FOREIGN_ROOTS_H
#define PP_CLI_LIVE_FOREIGN_ROOTS_H

#include <sys/types.h>

struct pp_foreign_roots *pp_foreign_roots_new(void);

/* Hold the process's root, unless it is ours or is held already. */
void pp_foreign_roots_note(struct pp_foreign_roots *roots, pid_t pid);

/* Keep those of the run's binaries that lie under the roots, and free it. */
void pp_foreign_roots_finish(struct pp_foreign_roots *roots, const char *run);

#endif
