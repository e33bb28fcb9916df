/*
 * Archives as input. One is a tar file, compressed or not, whose members are
 *
 *	preprof-archive/recordings/run-N/NAME	the files of each run; these come first
 *	preprof-archive/symbols/...			a folder as --symbols takes it
 *	preprof-archive/checksums			comes last: a u32 for each member before it
 *
 * A checksum is the CRC-32 of a member's name and contents. tar has none for contents, and
 * libarchive checks neither gzip's nor, where it stops before the end, zstd's.
 *
 * In older archives the folders of recordings are plain numbers, and say nothing of runs.
 */
#ifndef PP_ANALYZE_INPUT_ARCHIVE_H
#define PP_ANALYZE_INPUT_ARCHIVE_H

#include "analyze/model/recording.h"

#define PP_ARCHIVE_TOP "preprof-archive/"
#define PP_ARCHIVE_RECORDINGS PP_ARCHIVE_TOP "recordings/"
#define PP_ARCHIVE_SYMBOLS PP_ARCHIVE_TOP "symbols/"
#define PP_ARCHIVE_CHECKSUMS PP_ARCHIVE_TOP "checksums"

/* Whether `path` is a regular file that starts as an archive does. */
bool pp_is_archive_file(const char *path);

/*
 * Unpack it into a temporary folder, which lasts as long as `recording`. Adds the paths of its
 * recordings to `files`, as strings to be freed, and its symbols to the recording's symbol folders.
 * What precedes a cut or damage is kept, with a warning.
 */
bool pp_archive_unpack(struct pp_recording *recording, const char *path, GPtrArray *files,
		       pp_progress *progress, GError **error);

#endif
