#include "format/files/binary_keys.h"

#include <elf.h>
#include <string.h>

#include "format/hash.h"

#define NO_BUILD_ID "none"

/* Build ids have 8 to 32 bytes. The hash stands in for what is cut from a longer one. */
enum { MAX_ID_BYTES = 32, NUMBER_DIGITS = 16 };

static uint64_t hash_bytes(uint64_t hash, const uint8_t *bytes, size_t size)
{
	size_t at = 0;

	for (uint64_t word; at + sizeof(word) <= size; at += sizeof(word)) {
		__builtin_memcpy(&word, bytes + at, sizeof(word));
		hash = pp_hash_pair(hash, word);
	}
	for (; at < size; at++)
		hash = pp_hash_pair(hash, bytes[at]);
	return hash;
}

static size_t block_size(uint64_t size)
{
	return size < PP_FINGERPRINT_BLOCK ? size : PP_FINGERPRINT_BLOCK;
}

/* The sizes of the PT_LOAD segments and the start of the first with code, which strip keeps. */
static uint64_t hash_code(pp_file_reader *reader, const void *file, uint8_t *block)
{
	Elf64_Ehdr header;
	Elf64_Phdr segment, code = { 0 };
	uint64_t hash = 1;

	if (!reader(file, 0, &header, sizeof(header)))
		return 0;
	size_t size = block_size(header.e_phnum * sizeof(segment));

	if (!reader(file, header.e_phoff, block, size))
		return 0;
	for (size_t at = 0; at + sizeof(segment) <= size; at += sizeof(segment)) {
		__builtin_memcpy(&segment, block + at, sizeof(segment));
		if (segment.p_type != PT_LOAD)
			continue;
		hash = pp_hash_pair(pp_hash_pair(hash, segment.p_vaddr), segment.p_memsz);
		if (segment.p_flags & PF_X && code.p_filesz == 0)
			code = segment;
	}
	/* The segment may begin with the ELF header, which says where the sections are. */
	size_t skipped = code.p_offset == 0 && code.p_filesz > sizeof(header) ? sizeof(header) : 0;

	size = block_size(code.p_filesz - skipped);
	return reader(file, code.p_offset + skipped, block, size) ? hash_bytes(hash, block, size)
								  : 0;
}

bool pp_fingerprint_take(pp_file_reader *reader, const void *file, bool with_code, uint8_t *block,
			 struct pp_fingerprint *fingerprint)
{
	uint64_t size = fingerprint->size;
	size_t head = block_size(size), tail = block_size(size - head);

	fingerprint->code_hash = with_code ? hash_code(reader, file, block) : 0;
	if (tail > 0 && !reader(file, size - tail, block, tail))
		return false;
	uint64_t hash = hash_bytes(size, block, tail);

	if (!reader(file, 0, block, head))
		return false;
	fingerprint->hash = hash_bytes(hash, block, head) ?: 1;
	return true;
}

static char *put_hex(char *out, uint64_t number, unsigned digits)
{
	while (digits-- > 0)
		*out++ = "0123456789abcdef"[number >> 4 * digits & 15];
	return out;
}

static char *put_text(char *out, const char *text)
{
	memcpy(out, text, strlen(text) + 1);
	return out + strlen(text);
}

bool pp_binary_key(const struct pp_module_record *module, const char *suffix,
		   char key_ret[PP_KEY_SIZE])
{
	const struct pp_fingerprint *file = &module->file;
	struct pp_bytes id = module->build_id;
	char *out = key_ret;

	*out = '\0';
	if (id.size == 0 && file->hash == 0)
		return false;
	for (size_t i = 0; i < id.size && i < MAX_ID_BYTES; i++)
		out = put_hex(out, ((const uint8_t *)id.data)[i], 2);
	if (id.size == 0)
		out = put_text(out, NO_BUILD_ID);
	if (file->hash != 0)
		out = put_hex(put_text(out, "-"), file->hash, NUMBER_DIGITS);
	if (id.size == 0 && !pp_fingerprint_is_whole(file))
		out = put_hex(put_text(out, "-"), file->time_ns, NUMBER_DIGITS);
	put_text(out, suffix);
	return true;
}

static size_t count_hex(const char *text)
{
	size_t count = 0;

	while ((text[count] >= '0' && text[count] <= '9') ||
	       (text[count] >= 'a' && text[count] <= 'f'))
		count++;
	return count;
}

const char *pp_binary_key_skip(const char *name)
{
	size_t digits = count_hex(name), numbers = 0;
	bool has_id = digits > 0 && digits % 2 == 0 && digits <= 2 * MAX_ID_BYTES;

	if (!has_id && (strlen(name) < strlen(NO_BUILD_ID) ||
			memcmp(name, NO_BUILD_ID, strlen(NO_BUILD_ID)) != 0))
		return NULL;
	name += has_id ? digits : strlen(NO_BUILD_ID);
	for (; numbers < 2U - has_id && *name == '-' && count_hex(name + 1) == NUMBER_DIGITS;
	     numbers++)
		name += 1 + NUMBER_DIGITS;
	return has_id || numbers > 0 ? name : NULL;
}

bool pp_is_copy_name(const char *name)
{
	const char *suffix = pp_binary_key_skip(name);

	return suffix &&
	       (strcmp(suffix, PP_COPY_BINARY) == 0 || strcmp(suffix, PP_COPY_TABLES) == 0);
}
