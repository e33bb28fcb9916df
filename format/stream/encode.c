#include "format/stream/encode.h"

#include <string.h>

#include "format/stream/layout.h"

uint32_t pp_stream_checksum(const uint8_t *bytes, size_t size)
{
	enum { MODULUS = 65521, LONGEST_RUN = 5552 };
	uint32_t low = 1, high = 0;

	while (size > 0) {
		size_t run = size < LONGEST_RUN ? size : LONGEST_RUN;

		for (size -= run; run > 0; run--) {
			low += *bytes++;
			high += low;
		}
		low %= MODULUS;
		high %= MODULUS;
	}
	return high << 16 | low;
}

uint8_t *pp_put_uleb(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = (uint8_t)value | 0x80;
	*out++ = (uint8_t)value;
	return out;
}

static size_t uleb_size(uint64_t value)
{
	return (64 - __builtin_clzll(value | 1) + 6) / 7;
}

uint8_t *pp_stream_put_header(uint8_t *out)
{
	const struct {
		char magic[8];
		uint32_t version, stop_errno;
	} header = { PP_STREAM_MAGIC, PP_STREAM_VERSION, 0 };

	memcpy(out, &header, sizeof(header));
	return out + sizeof(header);
}

void pp_stream_seal_block(uint8_t *block, size_t size)
{
	const uint32_t header[] = { size, pp_stream_checksum(block + PP_BLOCK_HEADER_SIZE, size) };

	memcpy(block, header, sizeof(header));
}

/* Trailing zeros and empty blobs are left out. */
struct record_shape {
	size_t numbers; /* after the time */
	size_t blobs, payload_size;
};

static struct record_shape shape_of(const struct pp_record *record)
{
	struct pp_record_layout layout = pp_record_layout(record->type);
	struct record_shape shape = { layout.numbers, layout.blobs,
				      1 + uleb_size(record->time_ns) };

	while (shape.numbers > 0 && record->words[shape.numbers - 1] == 0)
		shape.numbers--;
	while (shape.blobs > 0 && pp_record_blob(record, shape.blobs - 1).size == 0)
		shape.blobs--;
	for (size_t i = 0; i < shape.numbers; i++)
		shape.payload_size += uleb_size(record->words[i]);
	for (size_t i = 0; i < shape.blobs; i++) {
		size_t size = pp_record_blob(record, i).size;

		shape.payload_size += uleb_size(size) + size;
	}
	return shape;
}

size_t pp_stream_record_size(const struct pp_record *record)
{
	size_t size = shape_of(record).payload_size;

	return uleb_size(record->type) + uleb_size(size) + size;
}

uint8_t *pp_stream_put_record(uint8_t *out, const struct pp_record *record)
{
	struct record_shape shape = shape_of(record);

	out = pp_put_uleb(out, record->type);
	out = pp_put_uleb(out, shape.payload_size);
	out = pp_put_uleb(out, 1 + shape.numbers);
	out = pp_put_uleb(out, record->time_ns);
	for (size_t i = 0; i < shape.numbers; i++)
		out = pp_put_uleb(out, record->words[i]);
	for (size_t i = 0; i < shape.blobs; i++) {
		struct pp_bytes blob = pp_record_blob(record, i);

		out = pp_put_uleb(out, blob.size);
		if (blob.size > 0)
			memcpy(out, blob.data, blob.size);
		out += blob.size;
	}
	return out;
}

static uint8_t *put_frames(uint8_t *out, struct pp_sample_coder *coder,
			   const struct pp_stream_sample *sample, uint32_t shared)
{
	out = pp_put_uleb(out, shared);
	out = pp_put_uleb(out, sample->depth - shared);
	for (uint32_t i = shared; i < sample->depth; i++) {
		uint64_t frame = sample->frames[i], caller = i > 0 ? sample->frames[i - 1] : 0;
		uint32_t slot = pp_dictionary_slot(frame);
		bool known = coder->dictionary[slot] == frame;

		out = pp_put_uleb(out, known ? slot << 1 : pp_zigzag(frame - caller) << 1 | 1);
		coder->dictionary[slot] = frame;
	}
	return out;
}

/* The payload's size comes before it but is known only after it, so it is written, then moved. */
uint8_t *pp_stream_put_sample(uint8_t *out, struct pp_sample_coder *coder,
			      const struct pp_stream_sample *sample, uint32_t shared)
{
	enum { ROOM_FOR_LENGTH = 3 };
	uint8_t *payload = out + 1 + ROOM_FOR_LENGTH, *end = payload;

	end = pp_put_uleb(end, pp_zigzag((uint64_t)sample->tid - coder->tid));
	end = pp_put_uleb(end, pp_zigzag(sample->time_ns - coder->time_ns));
	end = pp_put_uleb(end, pp_zigzag(sample->weight - coder->weight_ns));
	end = pp_put_uleb(end, sample->flags);
	end = pp_put_uleb(end, sample->activity | sample->mark << 2 | sample->stop << 4);
	if (sample->flags & PP_SAMPLE_HAS_SYSCALL)
		end = pp_put_uleb(end, sample->syscall);
	end = put_frames(end, coder, sample, shared);
	coder->tid = sample->tid;
	coder->time_ns = sample->time_ns;
	coder->weight_ns = sample->weight;

	*out++ = PP_RECORD_SAMPLE;
	out = pp_put_uleb(out, end - payload);
	memmove(out, payload, end - payload);
	return out + (end - payload);
}
