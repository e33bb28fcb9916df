#include "analyze/input/archive_check.h"

#include <unistd.h>
#include <zlib.h>

#include "analyze/input/archive.h"

static uint32_t checksum_of(const char *name, const char *copy)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(copy, false, NULL);
	uint32_t checksum = crc32(0, (const void *)name, strlen(name));

	if (!file || g_mapped_file_get_length(file) == 0)
		return checksum;
	return crc32_z(checksum, (const void *)g_mapped_file_get_contents(file),
		       g_mapped_file_get_length(file));
}

void pp_archive_check(struct pp_recording *recording, struct archive *archive, const char *path,
		      const char *folder, const GPtrArray *names)
{
	enum { MAX_NAMED = 3 };
	size_t size = names->len * sizeof(uint32_t), damaged = 0;
	g_autofree uint32_t *checksums = g_new(uint32_t, names->len + 1);

	/* With another count, members were added or removed by hand, and nothing can be told. */
	if (archive_read_data(archive, checksums, size + 1) != (la_ssize_t)size)
		return;
	for (size_t i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];
		g_autofree char *copy = g_build_filename(folder, name, NULL);
		bool is_recording = g_str_has_prefix(name, PP_ARCHIVE_RECORDINGS);

		if (checksum_of(name, copy) == GUINT32_FROM_LE(checksums[i]))
			continue;
		if (!is_recording)
			unlink(copy);
		/* preprof's own files have checksums and parity, and tell what they have lost. */
		recording->is_damaged |= is_recording && !g_str_has_suffix(name, PP_STREAM_SUFFIX);
		if (++damaged <= MAX_NAMED)
			pp_recording_warn(recording, "%s is damaged in its member %s%s", path, name,
					  is_recording ? "" : ", which is left out");
	}
	if (damaged > MAX_NAMED)
		pp_recording_warn(recording, "%s has %zu more damaged members", path,
				  damaged - MAX_NAMED);
}
