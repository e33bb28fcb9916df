/* A .NET runtime writes its command line into every trace, in the event ProcessInfo. */
#ifndef PP_FORMAT_DOTNET_NETTRACE_SECRETS_H
#define PP_FORMAT_DOTNET_NETTRACE_SECRETS_H

#include "format/dotnet/nettrace_frame.h"

/*
 * If the block has that event, and the line a secret, overwrite the line from there on: the runtime
 * joins the arguments with spaces, so there is no telling where a value ends. The block's body must
 * be writable, and keeps its size.
 */
void pp_nettrace_mask_secrets(const struct pp_nettrace_block *block);

#endif
