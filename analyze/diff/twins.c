#include "analyze/diff/twins.h"

#include <string.h>

#include "analyze/code/disassembly.h"

/* NULL for a CPU that is not known. */
static GArray *disassemble(const struct pp_native_code *code, GStringChunk *texts)
{
	g_autoptr(GArray) sampled = g_array_new(false, false, sizeof(uint64_t));

	return pp_disassemble(
		&(struct pp_machine_code){ code->machine, code->start_svma, code->bytes }, sampled,
		texts);
}

/* capstone writes each number above 9 in hexadecimal. */
static const char *skip_number(const char *text)
{
	return g_str_has_prefix(text, "0x") ? text + 2 + strspn(text + 2, "0123456789abcdef")
					    : text;
}

static bool are_alike(const struct pp_decoded_instruction *one,
		      const struct pp_decoded_instruction *other)
{
	const char *left = one->text, *right = other->text;

	while (*(left = skip_number(left)) == *(right = skip_number(right)) && *left)
		left++, right++;
	return *left == *right && one->size == other->size;
}

/* A test that needs no decoding: the instructions without such a number have the same bytes. */
static bool may_be_alike(const struct pp_native_code *own, const GArray *instructions,
			 const struct pp_native_code *other)
{
	for (size_t i = 0; i < instructions->len; i++) {
		const struct pp_decoded_instruction *one =
			&g_array_index(instructions, struct pp_decoded_instruction, i);
		size_t offset = one->address - own->start_svma;

		if (memcmp((const char *)own->bytes.data + offset,
			   (const char *)other->bytes.data + offset, one->size) != 0 &&
		    !strstr(one->text, "0x"))
			return false;
	}
	return own->machine == other->machine;
}

static bool is_alike(const struct pp_native_code *own, const GArray *instructions,
		     const struct pp_native_code *other)
{
	if (!may_be_alike(own, instructions, other))
		return false;
	g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
	g_autoptr(GArray) others = disassemble(other, texts);
	bool alike = others->len == instructions->len;

	for (size_t i = 0; alike && i < others->len; i++)
		alike = are_alike(&g_array_index(instructions, struct pp_decoded_instruction, i),
				  &g_array_index(others, struct pp_decoded_instruction, i));
	return alike;
}

static bool find_only_alike(const struct pp_native_code *own, const GArray *instructions,
			    struct pp_binary *build, uint64_t *svma_ret)
{
	const GArray *candidates = pp_binary_functions_of_size(build, own->bytes.size);
	size_t count = 0;

	for (size_t i = 0; candidates && i < candidates->len && count < 2; i++) {
		const struct pp_native_code *other =
			&g_array_index(candidates, struct pp_native_code, i);

		if (is_alike(own, instructions, other)) {
			*svma_ret = other->start_svma;
			count++;
		}
	}
	return count == 1;
}

bool pp_find_twin(struct pp_binary *binary, uint64_t svma, const GPtrArray *builds,
		  uint64_t *svma_ret)
{
	struct pp_native_code own;

	if (!pp_binary_code(binary, svma, &own) || !own.is_one_function || own.start_svma != svma)
		return false;
	*svma_ret = svma;
	if (builds->len == 1)
		return true;
	g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
	g_autoptr(GArray) instructions = disassemble(&own, texts);
	bool is_found = instructions != NULL;

	for (size_t i = 0; is_found && i < builds->len; i++)
		is_found = find_only_alike(&own, instructions, builds->pdata[i], svma_ret);
	return is_found;
}
