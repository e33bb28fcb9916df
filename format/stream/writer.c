#include "format/stream/writer.h"

#include "format/common.h"

/* A reader loses the block that a cut is in, so blocks are small. */
enum { BLOCK_SIZE = 4 << 10 };

/*
 * Damage that a PARITY cannot undo also costs the samples up to the next RESET, since each is coded
 * against those before. But a RESET makes the next samples larger, so the gap grows with the
 * stream.
 */
enum { LEAST_RESET_GAP = 8 << 10, MOST_RESET_GAP = 128 << 10, RESET_GAP_DIVISOR = 8 };

static void begin_block(struct pp_stream_writer *writer, uint8_t *at)
{
	writer->block = at;
	writer->end = at + PP_BLOCK_HEADER_SIZE;
}

void pp_writer_begin(struct pp_stream_writer *writer, pp_stream_write_fn *write, void *context)
{
	writer->write = write;
	writer->context = context;
	begin_block(writer, pp_stream_put_header(writer->buffer));
}

static void end_block(struct pp_stream_writer *writer)
{
	size_t size = writer->end - writer->block - PP_BLOCK_HEADER_SIZE;

	if (size > 0) {
		pp_stream_seal_block(writer->block, size);
		pp_parity_add(&writer->parity, writer->block, PP_BLOCK_HEADER_SIZE + size);
		begin_block(writer, writer->end);
	}
}

void pp_writer_flush(struct pp_stream_writer *writer)
{
	end_block(writer);
	if (writer->block > writer->buffer)
		writer->write(writer->context, writer->buffer, writer->block - writer->buffer);
	begin_block(writer, writer->buffer);
}

static bool has_room(const struct pp_stream_writer *writer, size_t size)
{
	return writer->end - writer->buffer + size <= PP_WRITER_BUFFER_SIZE;
}

static void end_group(struct pp_stream_writer *writer)
{
	end_block(writer);
	if (!has_room(writer, PP_PARITY_BLOCK_BOUND))
		pp_writer_flush(writer);
	begin_block(writer, pp_parity_put_block(writer->block, &writer->parity));
}

/* False if `size` is more than the buffer holds, which is then empty. */
static bool make_room(struct pp_stream_writer *writer, size_t size)
{
	size += 2 * PP_BLOCK_HEADER_SIZE;
	if (writer->end - writer->block >= BLOCK_SIZE)
		end_block(writer);
	if (writer->end == writer->block + PP_BLOCK_HEADER_SIZE &&
	    pp_parity_is_due(&writer->parity))
		end_group(writer);
	if (!has_room(writer, size))
		pp_writer_flush(writer);
	return has_room(writer, size);
}

bool pp_writer_put(struct pp_stream_writer *writer, const struct pp_record *record)
{
	if (!make_room(writer, pp_stream_record_size(record)))
		return false;
	writer->end = pp_stream_put_record(writer->end, record);
	return true;
}

void pp_writer_put_alone(struct pp_stream_writer *writer, const struct pp_record *record,
			 uint8_t *block)
{
	size_t size = pp_stream_put_record(block + PP_BLOCK_HEADER_SIZE, record) - block;

	pp_writer_flush(writer);
	pp_stream_seal_block(block, size - PP_BLOCK_HEADER_SIZE);
	pp_parity_add(&writer->parity, block, size);
	writer->write(writer->context, block, size);
}

_Static_assert(PP_STREAM_SAMPLE_BOUND(PP_STACK_MAX_FRAMES) + 3 * PP_BLOCK_HEADER_SIZE <=
		       PP_WRITER_BUFFER_SIZE,
	       "the deepest sample fits");

void pp_writer_put_sample(struct pp_stream_writer *writer, const struct pp_stream_sample *sample,
			  uint32_t shared)
{
	make_room(writer, PP_STREAM_SAMPLE_BOUND(sample->depth - shared));
	uint8_t *start = writer->end;

	writer->end = pp_stream_put_sample(start, &writer->coder, sample, shared);
	writer->sample_bytes += writer->end - start;
}

bool pp_writer_reset_if_due(struct pp_stream_writer *writer)
{
	uint64_t gap = PP_MAX(writer->sample_bytes / RESET_GAP_DIVISOR, LEAST_RESET_GAP);

	if (writer->sample_bytes - writer->reset_at_bytes < PP_MIN(gap, MOST_RESET_GAP))
		return false;
	pp_writer_put(writer, &(struct pp_record){ .type = PP_RECORD_RESET });
	__builtin_memset(&writer->coder, 0, sizeof(writer->coder));
	writer->reset_at_bytes = writer->sample_bytes;
	return true;
}

void pp_writer_end_last_group(struct pp_stream_writer *writer)
{
	if (writer->sample_bytes > 0)
		end_group(writer);
}
