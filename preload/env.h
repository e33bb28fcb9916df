/*
 * The host's environment, without its getenv, setenv or malloc. Children inherit what is set.
 * Context: the constructor, or a host thread where setenv would be safe.
 */
#ifndef PP_PRELOAD_ENV_H
#define PP_PRELOAD_ENV_H

#include <stdbool.h>

const char *pp_env_get(const char *name);

/* Copies both. False if memory ran out. */
bool pp_env_set(const char *name, const char *value);

#endif
