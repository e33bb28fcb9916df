/* Which names of options, variables and headers stand for a secret. Async-signal-safe. */
#ifndef PP_FORMAT_SECRETS_SECRET_NAMES_H
#define PP_FORMAT_SECRETS_SECRET_NAMES_H

#include <stdbool.h>

/*
 * Whether the text from `start` up to `end` is a name such as --db-password, apiKey or GH_TOKEN. It
 * is not if it only describes a secret, as --token-file and --max-tokens do.
 */
bool pp_is_secret_name(const char *start, const char *end);

#endif
