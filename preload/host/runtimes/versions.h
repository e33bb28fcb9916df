/* Which versions of the runtimes are known to be unharmed by what they are asked. */
#ifndef PP_PRELOAD_HOST_RUNTIMES_VERSIONS_H
#define PP_PRELOAD_HOST_RUNTIMES_VERSIONS_H

#include "format/stream/records.h"

/*
 * Whether the version, which starts with its major number, is known, or the user has named the
 * runtime in PREPROF_RUNTIMES. If not, the recording gets a note. For node it is V8's version.
 */
bool pp_runtime_may_be_asked(enum pp_runtime_id runtime, const char *version);

#endif
