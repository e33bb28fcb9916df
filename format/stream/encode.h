/*
 * Records and samples to the bytes of a recording. Allocates nothing; async-signal-safe.
 * Each function writes at `out`, where the caller has made room, and returns the end.
 */
#ifndef PP_FORMAT_STREAM_ENCODE_H
#define PP_FORMAT_STREAM_ENCODE_H

#include "format/hash.h"
#include "format/stream/records.h"

/*
 * The state against which samples are delta-encoded. It is zeroed at the start of a file
 * and at each RESET record.
 */
struct pp_sample_coder {
	uint64_t time_ns;
	uint64_t weight_ns;
	uint32_t tid;
	uint64_t dictionary[1 << PP_DICTIONARY_BITS];
};

static inline uint32_t pp_dictionary_slot(uint64_t frame)
{
	return (frame * PP_GOLDEN_RATIO) >> (64 - PP_DICTIONARY_BITS);
}

/* Differences 0, -1, 1, -2 are stored as 0, 1, 2, 3. */
static inline uint64_t pp_zigzag(uint64_t difference)
{
	return difference << 1 ^ (0 - (difference >> 63));
}

static inline uint64_t pp_unzigzag(uint64_t value)
{
	return value >> 1 ^ (0 - (value & 1));
}

/* Adler-32. */
uint32_t pp_stream_checksum(const uint8_t *bytes, size_t size);

enum { PP_ULEB_MAX_SIZE = 10 };

/* An unsigned LEB128 number. */
uint8_t *pp_put_uleb(uint8_t *out, uint64_t value);
uint8_t *pp_stream_put_header(uint8_t *out);

/* Fill in the header at `block`, which `size` bytes of whole records follow. */
void pp_stream_seal_block(uint8_t *block, size_t size);

/* Exactly how many bytes pp_stream_put_record writes. */
size_t pp_stream_record_size(const struct pp_record *record);
uint8_t *pp_stream_put_record(uint8_t *out, const struct pp_record *record);

/* The most that pp_stream_put_sample writes. `depth` counts the frames that are not shared. */
#define PP_STREAM_SAMPLE_BOUND(depth) (64 + 9 * (size_t)(depth))

/*
 * Write a SAMPLE record. Its `shared` outermost frames are left out: they must equal those of the
 * thread's previous sample since the last RESET or THREAD_END.
 */
uint8_t *pp_stream_put_sample(uint8_t *out, struct pp_sample_coder *coder,
			      const struct pp_stream_sample *sample, uint32_t shared);

#endif
