#include "symbolize/identity.h"

#include <string.h>
#include <unistd.h>

#include "format/files/binary_keys.h"

static bool read_file(const void *pointer, uint64_t offset, void *bytes_ret, size_t size)
{
	const struct pp_elf_file *file = pointer;

	if (file->fd >= 0)
		return pread(file->fd, bytes_ret, size, (off_t)offset) == (ssize_t)size;
	struct pp_bytes bytes = pp_elf_bytes(file);

	if (offset > bytes.size || size > bytes.size - offset)
		return false;
	memcpy(bytes_ret, (const uint8_t *)bytes.data + offset, size);
	return true;
}

static uint64_t nanoseconds(struct timespec time)
{
	return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static struct pp_fingerprint fingerprint_of(const struct pp_elf_file *file, bool with_code)
{
	struct pp_fingerprint fingerprint = { .size = file->status.st_size,
					      .time_ns = nanoseconds(file->status.st_mtim) };
	uint8_t block[PP_FINGERPRINT_BLOCK];

	pp_fingerprint_take(read_file, file, with_code, block, &fingerprint);
	return fingerprint;
}

bool pp_identity_matches(const struct pp_recorded_binary *identity, const struct pp_elf_file *file,
			 bool in_place)
{
	const struct pp_fingerprint *recorded = &identity->file;
	bool has_size = recorded->size == (uint64_t)file->status.st_size;

	/*
	 * strip keeps the build id and changes the size. GNU ld leaves the symbol table out of the
	 * id, so a build without -g in which a function was renamed can have the same id and size.
	 */
	if (*identity->build_id)
		return !strcmp(file->build_id, identity->build_id) &&
		       (!has_size || fingerprint_of(file, false).hash == recorded->hash);
	struct pp_fingerprint own = fingerprint_of(file, true);

	if (recorded->size > 0)
		return has_size && own.hash == recorded->hash &&
		       (!in_place || pp_fingerprint_is_whole(recorded) ||
			own.time_ns == recorded->time_ns);
	/* The process could not read its file. Recordings from before fingerprints have no time. */
	return (!recorded->code_hash || own.code_hash == recorded->code_hash) &&
	       (!in_place || !recorded->time_ns ||
		nanoseconds(file->status.st_ctim) <= recorded->time_ns);
}

bool pp_identity_is_unstripped(const struct pp_recorded_binary *identity,
			       const struct pp_elf_file *file)
{
	return identity->file.code_hash && file->has_symtab &&
	       (uint64_t)file->status.st_size > identity->file.size &&
	       fingerprint_of(file, true).code_hash == identity->file.code_hash;
}
