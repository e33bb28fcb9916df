/*
 * .NET takes its settings, or knobs, from the environment, with the prefix DOTNET_ or COMPlus_.
 * Ours are there only while the runtime starts, so neither the program nor its children see them.
 * Context: the constructor, and the thread that starts the runtime.
 */
#ifndef PP_PRELOAD_HOST_RUNTIMES_CLR_KNOBS_H
#define PP_PRELOAD_HOST_RUNTIMES_CLR_KNOBS_H

#include "format/common.h"

/* The user's value of the knob, which is named without a prefix; or NULL. */
const char *pp_knob_of_user(const char *knob);

/* Set the knob, unless the user has. False if memory ran out. */
bool pp_knob_lend(const char *knob, const char *value);

/* The runtime in this object will copy the environment, and show managed code the copy. */
void pp_knobs_watch_copies(const void *in_runtime);

/* Leave the environment as it was, and hide the knobs in the runtime's copy. */
void pp_knobs_take_back(void);

#endif
