/*
 * The seccomp filters that the host sets. From then on the library leaves out the calls that a
 * filter would kill or trap for, and ends the recording if that leaves too little.
 * Context: the program's threads.
 */
#ifndef PP_PRELOAD_HOST_PROCESS_SECCOMP_H
#define PP_PRELOAD_HOST_PROCESS_SECCOMP_H

#include "preload/signal_safe/pure/common.h"

/* Before a call that sets a seccomp mode. Returns what to pass to pp_seccomp_install_failed. */
int pp_seccomp_before_install(bool is_strict, const void *filter, unsigned flags);
void pp_seccomp_install_failed(int number);

/* With a new filter or a new sampler: end the recording if the sampler could outlive the host. */
void pp_seccomp_check_sampler(void);

/*
 * A new image inherits the filters, and cannot read them. Whether one of them would kill or trap
 * for a call of the library's, so that the library has to stay out of that image.
 */
bool pp_seccomp_forbids_start(void);

#endif
