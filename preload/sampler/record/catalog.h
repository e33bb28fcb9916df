/*
 * The modules, runtimes and JIT code that the process has now, for sinks that begin late: captures,
 * rotated pieces and the files of forked children. Context: the sampler.
 *
 * Such a sink gets the modules and runtimes at once. It is owed the older code, and gets each piece
 * of that when a sample first meets it. So a fork costs nothing for code that the child never runs,
 * and a capture has its names even if the process is killed.
 */
#ifndef PP_PRELOAD_SAMPLER_RECORD_CATALOG_H
#define PP_PRELOAD_SAMPLER_RECORD_CATALOG_H

#include "preload/sampler/record/sink.h"

/*
 * For a capture that has just been opened. With a rundown, it gets at its end all that it is still
 * owed, less the machine code. Without one, it gets none of the older code.
 */
void pp_ledger_choose_rundown(const struct pp_sink *sink, bool wants_rundown);

#endif
