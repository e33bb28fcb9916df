/* Whether a file is the build that was recorded. Private to this folder. */
#ifndef PP_SYMBOLIZE_IDENTITY_H
#define PP_SYMBOLIZE_IDENTITY_H

#include "format/stream/records.h"
#include "symbolize/elf_file.h"

/* What a recording says of a binary. The strings are borrowed. */
struct pp_recorded_binary {
	GPtrArray *paths;     /* all under which it was recorded */
	const char *build_id; /* in hex; empty if it has none */
	const char *key;      /* as format/files/binary_keys.h has it; empty if it has none */
	struct pp_fingerprint file;
	uint32_t user; /* who may have made all this up, as in pp_symbolizer_binary */
};

/* A file that is not `in_place`, at the recorded path, has been copied, and so has another time. */
bool pp_identity_matches(const struct pp_recorded_binary *identity, const struct pp_elf_file *file,
			 bool in_place);

/*
 * For a binary with no build id: whether the file seems to be what it was before it was stripped.
 */
bool pp_identity_is_unstripped(const struct pp_recorded_binary *identity,
			       const struct pp_elf_file *file);

#endif
