/*
 * Telling one build of a binary from another, and naming its copies. Needs no libc.
 *
 * A key is the build id in hex, or "none", and then what is known of the fingerprint:
 *
 *	BUILD_ID[-HASH]		none-HASH[-TIME]
 *
 * A copy of a binary's file is named by the key and one of the suffixes below.
 */
#ifndef PP_FORMAT_FILES_BINARY_KEYS_H
#define PP_FORMAT_FILES_BINARY_KEYS_H

#include "format/stream/records.h"

#define PP_COPY_BINARY ".binary"
#define PP_COPY_DEBUG ".debug"
#define PP_COPY_DWZ ".dwz"
/* Only the headers, dynamic symbols and unwind tables, which were taken from a process's memory. */
#define PP_COPY_TABLES ".tables"

enum {
	PP_KEY_SIZE = 128,		 /* holds a key with a suffix */
	PP_FINGERPRINT_BLOCK = 16 << 10, /* a fingerprint covers this much at each end of a file */
};

/* Reads exactly `size` bytes at an offset of the file, or returns false. */
typedef bool pp_file_reader(const void *file, uint64_t offset, void *bytes_ret, size_t size);

/*
 * Hash a file of `fingerprint->size` bytes, with three reads at most. `code_hash` is set only if
 * `with_code`. `block` is room for PP_FINGERPRINT_BLOCK bytes, and is left holding the file's
 * start.
 */
bool pp_fingerprint_take(pp_file_reader *reader, const void *file, bool with_code, uint8_t *block,
			 struct pp_fingerprint *fingerprint);

/* Whether its hash covers every byte of the file. If not, only the time tells a rebuild. */
static inline bool pp_fingerprint_is_whole(const struct pp_fingerprint *fingerprint)
{
	return fingerprint->size <= 2 * PP_FINGERPRINT_BLOCK;
}

/* Write the key and `suffix`. False, and no text, if the module has neither build id nor hash. */
bool pp_binary_key(const struct pp_module_record *module, const char *suffix,
		   char key_ret[PP_KEY_SIZE]);

/* What follows the key at the start of `name`, or NULL if there is no key. */
const char *pp_binary_key_skip(const char *name);

/* Whether it is a name that a process gives to its copy of a binary. */
bool pp_is_copy_name(const char *name);

#endif
