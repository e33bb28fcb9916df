#include "interpreters/base/description.h"

#include <string.h>

#include "interpreters/base/function_table.h"

enum { NAME_GOES_ON = UINT32_MAX };

void pp_describe_name(struct pp_description *description, struct pp_memory *memory)
{
	description->memory = memory;
	description->size = 0;
	description->limit = PP_DESCRIBED_NAME_BYTES;
	description->name_size = NAME_GOES_ON;
	description->has_failed = false;
}

void pp_describe_file(struct pp_description *description)
{
	description->name_size = description->size;
	description->limit = description->size + PP_DESCRIBED_FILE_BYTES;
}

static size_t room(const struct pp_description *description)
{
	return description->limit - description->size;
}

void pp_describe_text(struct pp_description *description, struct pp_extent text)
{
	size_t size = PP_MIN(text.size, room(description));

	if (text.avma && pp_memory_copy(description->memory, text.avma,
					description->bytes + description->size, size) == size)
		description->size += size;
	else
		description->has_failed = true;
}

void pp_describe_c_string(struct pp_description *description, uint64_t avma)
{
	enum { PART_BYTES = 64 };

	while (room(description) > 0) {
		uint8_t *part = description->bytes + description->size;
		size_t size = pp_memory_copy(description->memory, avma, part,
					     PP_MIN(room(description), (size_t)PART_BYTES));
		const uint8_t *end = memchr(part, 0, size);

		description->size += end ? (size_t)(end - part) : size;
		description->has_failed |= size == 0;
		if (end || size == 0)
			return;
		avma += size;
	}
}

void pp_describe_literal(struct pp_description *description, const char *text)
{
	while (*text && room(description) > 0)
		description->bytes[description->size++] = *text++;
}

uint32_t pp_description_id(const struct pp_description *description,
			   struct pp_function_table *table, enum pp_runtime_id runtime,
			   uint32_t first_line)
{
	uint32_t name_size = PP_MIN(description->name_size, description->size);
	/* The table copies from a target, so the bytes are made one, at address 0. */
	const struct pp_target target = { .stack = { description->bytes, 0,
						     sizeof(description->bytes) } };
	const struct pp_target_function function = {
		.runtime = runtime,
		.line_format = PP_LINES_IN_FRAMES,
		.first_line = first_line,
		.texts = { [PP_TEXT_NAME] = { .length = name_size },
			   [PP_TEXT_FILE] = { .avma = name_size,
					      .length = description->size - name_size } },
	};

	if (description->has_failed || name_size == 0)
		return 0;
	return pp_function_find(table, &(struct pp_memory){ .target = &target }, &function);
}
