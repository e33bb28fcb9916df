#include "interpreters/cpython/objects.h"

#include <string.h>

enum { STR_LENGTH = 16, STR_STATE = 32, BYTES_TEXT = 32, DICT_KEYS = 32, DICT_VALUES = 40 };
enum { MAX_STR_LENGTH = 1 << 20, MAX_DICT_ENTRIES = 1 << 12 };

bool pp_py_is_a(const struct pp_cpython_reading *reading, uint64_t object, const char *type_name)
{
	uint64_t type = pp_py_field(reading, object, PP_OB_TYPE);

	return pp_memory_has_text(reading->memory, pp_py_field(reading, type, PP_TP_NAME),
				  type_name);
}

bool pp_py_str(const struct pp_cpython_reading *reading, uint64_t str,
	       struct pp_target_text *text_ret)
{
	const struct pp_cpython_layout *layout = reading->layout;
	uint64_t length = pp_py_field(reading, str, STR_LENGTH);
	uint64_t state = pp_py_field(reading, str, STR_STATE) >> layout->kind_shift;
	unsigned kind = state & 7;
	bool is_compact = state & 8, is_ascii = state & 16;

	if ((kind != 1 && kind != 2 && kind != 4) || length > MAX_STR_LENGTH)
		return false;
	/* A compact str is followed by its text. That of a subclass points to it instead. */
	*text_ret = (struct pp_target_text){
		.avma = !is_compact
				? pp_py_field(reading, str, layout->compact_size)
				: str + layout->header_extra +
					  (is_ascii ? layout->ascii_size : layout->compact_size),
		.length = length,
		.char_size = is_ascii ? 0 : kind,
	};
	return true;
}

bool pp_py_str_is(const struct pp_cpython_reading *reading, uint64_t str, const char *text)
{
	struct pp_target_text found;

	return pp_py_str(reading, str, &found) && found.char_size == 0 &&
	       found.length == strlen(text) &&
	       pp_memory_has_text(reading->memory, found.avma, text);
}

struct pp_target_text pp_py_bytes(const struct pp_cpython_reading *reading, uint64_t bytes)
{
	return (struct pp_target_text){ .avma = bytes + reading->layout->header_extra + BYTES_TEXT,
					.length = pp_py_field(reading, bytes, PP_OB_SIZE) };
}

/* A PyDictKeysObject has a header, a hash table of indexes, and the entries. */
struct pp_py_entries pp_py_dict_entries(const struct pp_cpython_reading *reading, uint64_t dict)
{
	uint64_t keys = pp_py_field(reading, dict, DICT_KEYS);
	uint64_t sizes = pp_word_at(reading->memory, keys + 8), entries_avma, count;
	bool has_hashes = true;

	if (pp_py_field(reading, dict, DICT_VALUES))
		return (struct pp_py_entries){ 0 };
	if (reading->layout->minor < 11) {
		/* That word is dk_size, and an index is as narrow as it can be. */
		entries_avma = keys + 40 + sizes * (sizes <= 0xff ? 1 : sizes <= 0xffff ? 2 : 4);
		count = pp_word_at(reading->memory, keys + 32);
	} else {
		/* Its bytes are dk_log2_size, dk_log2_index_bytes and dk_kind. */
		entries_avma = keys + 32 + (UINT64_C(1) << (sizes >> 8 & 63));
		count = pp_word_at(reading->memory, keys + 24);
		has_hashes = (sizes >> 16 & 0xff) == 0;
	}
	return (struct pp_py_entries){ entries_avma + has_hashes * sizeof(uint64_t),
				       PP_MIN(count, (uint64_t)MAX_DICT_ENTRIES),
				       (2 + has_hashes) * sizeof(uint64_t) };
}
