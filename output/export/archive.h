/* Writing an archive, as analyze/input/archive.h lays it out. */
#ifndef PP_OUTPUT_EXPORT_ARCHIVE_H
#define PP_OUTPUT_EXPORT_ARCHIVE_H

#include "analyze/model/profile.h"

struct pp_archive_totals {
	uint64_t recordings, symbol_files, bytes;
};

/*
 * Pack the files of the recording, and all that naming frames in `modules` drew on. Those are
 * struct pp_profile_module, each with a binary. The ending of `path` chooses the compression: .tar
 * has none, .zst and .xz are theirs, and the rest is gzip.
 */
bool pp_archive_write(const struct pp_recording *recording, const GPtrArray *modules,
		      const char *path, pp_progress *progress, struct pp_archive_totals *totals,
		      GError **error);

#endif
