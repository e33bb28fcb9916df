/* Whether what was unpacked from an archive is what was packed (see archive.h). */
#ifndef PP_ANALYZE_INPUT_ARCHIVE_CHECK_H
#define PP_ANALYZE_INPUT_ARCHIVE_CHECK_H

#include <archive.h>

#include "analyze/model/recording.h"

/*
 * `archive`, which is the file at `path`, is at the member with the checksums. `names` are those of
 * the members before it, which now lie under `folder`. A damaged one is reported. If it is a file
 * of symbols it is removed too, since it would give wrong names.
 */
void pp_archive_check(struct pp_recording *recording, struct archive *archive, const char *path,
		      const char *folder, const GPtrArray *names);

#endif
