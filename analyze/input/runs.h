/*
 * Which files are one run. A folder says so, unless its files were named one by one, or it is that
 * of an archive from before archives had a folder for each run. The files' own records tell then.
 */
#ifndef PP_ANALYZE_INPUT_RUNS_H
#define PP_ANALYZE_INPUT_RUNS_H

#include <stdbool.h>

#include "analyze/base/common.h"

/*
 * For each run, oldest first, a GPtrArray of its paths, which are borrowed from `paths`.
 * `are_loose` says that no folder is to be trusted.
 */
GPtrArray *pp_group_by_run(const GPtrArray *paths, bool are_loose);

#endif
