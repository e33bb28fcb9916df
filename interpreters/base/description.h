/*
 * Describing a function whose name is made of several texts, such as its class's and its own. The
 * function table then knows it by its contents alone. So it needs no key, and nothing that is freed
 * and used again can give a frame the name of an earlier function.
 *
 * Context: async-signal-safe. Any address and length may be given; texts that are too long are cut.
 */
#ifndef PP_INTERPRETERS_BASE_DESCRIPTION_H
#define PP_INTERPRETERS_BASE_DESCRIPTION_H

#include "interpreters/base/reader.h"

enum { PP_DESCRIBED_NAME_BYTES = 512, PP_DESCRIBED_FILE_BYTES = 2048 };

/* All is private. */
struct pp_description {
	struct pp_memory *memory;
	uint32_t size, limit, name_size;
	bool has_failed;
	uint8_t bytes[PP_DESCRIBED_NAME_BYTES + PP_DESCRIBED_FILE_BYTES];
};

/* What is added next is the name, up to pp_describe_file, and then the file. */
void pp_describe_name(struct pp_description *description, struct pp_memory *memory);
void pp_describe_file(struct pp_description *description);

/* Add a text of the target's. At an address of 0 there is none, and the description has failed. */
void pp_describe_text(struct pp_description *description, struct pp_extent text);
void pp_describe_c_string(struct pp_description *description, uint64_t avma);

void pp_describe_literal(struct pp_description *description, const char *text);

/* The id of the function, whose frames have lines as their positions. 0 if anything has failed. */
uint32_t pp_description_id(const struct pp_description *description,
			   struct pp_function_table *table, enum pp_runtime_id runtime,
			   uint32_t first_line);

#endif
