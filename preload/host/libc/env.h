/*
 * The host's environment, without its getenv, setenv or malloc. Children inherit what is set.
 * Context: the constructor, or a host thread where setenv would be safe.
 */
#ifndef PP_PRELOAD_HOST_LIBC_ENV_H
#define PP_PRELOAD_HOST_LIBC_ENV_H

#include <stdbool.h>
#include <stddef.h>

#include "format/common.h"
#include "format/files/origin.h"

/* The value in "NAME=VALUE", or NULL if the entry is for another name. */
const char *pp_env_value(const char *entry, const char *name);

const char *pp_env_get(const char *name);

/* Copies both. False if memory ran out. */
bool pp_env_set(const char *name, const char *value);

void pp_env_unset(const char *name);

/* Whether perf has started the program and preprof is paused, and so is there just for names. */
bool pp_env_is_only_for_perf(void);

#endif
