/*
 * The names of a .NET process's methods. If its user has turned on a jitdump or a perf map, that is
 * read and left as it is. Otherwise the runtime is asked for a jitdump, for as long as this lasts.
 * Private to this folder.
 */
#ifndef PP_OUTSIDE_RUNTIMES_DOTNET_NAMES_H
#define PP_OUTSIDE_RUNTIMES_DOTNET_NAMES_H

#include "outside/runtimes/code_source.h"

/* The runtime must have started: one that is asked too early crashes. `target` is borrowed. */
struct pp_dotnet_names *pp_dotnet_names_new(struct pp_code_target *target);

/* Pass on what is new. If the runtime has yet to answer, wait for it up to `timeout_ms`. */
void pp_dotnet_names_poll(struct pp_dotnet_names *names, int timeout_ms);

void pp_dotnet_names_free(struct pp_dotnet_names *names);

#endif
