#include "format/stream/parity.h"

#include <string.h>

#include "format/stream/encode.h"

enum { ROWS_IN_GROUP = 16, MIN_WIDTH = 256 };

static void xor_into(uint8_t *to, const uint8_t *from, size_t size)
{
	size_t i = 0;

	for (uint64_t one, other; i + sizeof(one) <= size; i += sizeof(one)) {
		__builtin_memcpy(&one, to + i, sizeof(one));
		__builtin_memcpy(&other, from + i, sizeof(other));
		one ^= other;
		__builtin_memcpy(to + i, &one, sizeof(one));
	}
	for (; i < size; i++)
		to[i] ^= from[i];
}

static size_t smaller(size_t one, size_t other)
{
	return one < other ? one : other;
}

/* How much of the widest row is not zeros. */
static size_t used_size(const struct pp_parity *parity)
{
	return smaller(parity->size, PP_PARITY_MAX_WIDTH);
}

/* A power of two, so that the widest row can be folded down to it. */
static size_t width_of(const struct pp_parity *parity)
{
	size_t width = MIN_WIDTH;

	while (width < smaller(parity->largest, PP_PARITY_MAX_WIDTH) &&
	       2 * width * ROWS_IN_GROUP <= parity->size)
		width *= 2;
	return width;
}

void pp_parity_add(struct pp_parity *parity, const uint8_t *block, size_t size)
{
	if (size > parity->largest)
		parity->largest = size;
	while (size > 0) {
		size_t column = parity->size % PP_PARITY_MAX_WIDTH;
		size_t run = smaller(size, PP_PARITY_MAX_WIDTH - column);

		xor_into(parity->row + column, block, run);
		parity->size += run;
		block += run;
		size -= run;
	}
}

bool pp_parity_is_due(const struct pp_parity *parity)
{
	size_t width = width_of(parity);

	return parity->size >= ROWS_IN_GROUP * width &&
	       width >= smaller(parity->largest, PP_PARITY_MAX_WIDTH);
}

uint8_t *pp_parity_put_block(uint8_t *out, struct pp_parity *parity)
{
	size_t width = width_of(parity), used = used_size(parity);

	for (size_t at = width; at < used; at += width)
		xor_into(parity->row, parity->row + at, smaller(width, used - at));
	for (size_t i = 0; i < width; i++)
		parity->row[i] = ~parity->row[i];
	uint8_t *end =
		pp_stream_put_record(out + PP_BLOCK_HEADER_SIZE,
				     &(struct pp_record){ .type = PP_RECORD_PARITY,
							  .parity = { parity->size,
								      parity->previous_size,
								      { parity->row, width } } });

	pp_stream_seal_block(out, end - out - PP_BLOCK_HEADER_SIZE);
	memset(parity->row, 0, width);
	pp_parity_restart(parity, end - out);
	return end;
}

void pp_parity_restart(struct pp_parity *parity, size_t block_size)
{
	memset(parity->row, 0, used_size(parity));
	parity->size = parity->largest = 0;
	parity->previous_size = block_size;
}

bool pp_parity_restore(const struct pp_parity *before, const struct pp_parity_record *record,
		       uint8_t *rest, size_t rest_size, size_t from, size_t until)
{
	const uint8_t *row = record->bytes.data;
	size_t width = record->bytes.size;

	if (width < MIN_WIDTH || PP_PARITY_MAX_WIDTH % width != 0 || until > rest_size ||
	    record->group_size != before->size + rest_size)
		return false;
	for (size_t i = from; i < smaller(from + width, until); i++) {
		size_t column = (before->size + i) % width;
		uint8_t error = ~row[column];

		for (size_t at = column; at < PP_PARITY_MAX_WIDTH; at += width)
			error ^= before->row[at];
		for (size_t at = i % width; at < rest_size; at += width)
			error ^= rest[at];
		rest[i] ^= error;
	}
	return true;
}
