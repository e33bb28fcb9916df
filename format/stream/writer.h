/*
 * Gathering the records and samples of one stream into blocks, with their PARITY and RESET records.
 * Allocates nothing; async-signal-safe if the owner's `write` is.
 */
#ifndef PP_FORMAT_STREAM_WRITER_H
#define PP_FORMAT_STREAM_WRITER_H

#include "format/stream/encode.h"
#include "format/stream/parity.h"

enum { PP_WRITER_BUFFER_SIZE = 48 << 10 };

/* Gets the stream's header, and then whole blocks. */
typedef void pp_stream_write_fn(void *context, const uint8_t *bytes, size_t size);

/* The members are private. */
struct pp_stream_writer {
	pp_stream_write_fn *write;
	void *context;
	uint64_t sample_bytes;	 /* of all samples so far */
	uint64_t reset_at_bytes; /* that sum at the latest RESET */
	uint8_t *block, *end;	 /* of the block that is being filled */
	uint8_t buffer[PP_WRITER_BUFFER_SIZE];
	struct pp_sample_coder coder;
	struct pp_parity parity;
};

/* `writer` is all zeros. */
void pp_writer_begin(struct pp_stream_writer *writer, pp_stream_write_fn *write, void *context);

/* False if the record is larger than the buffer. It then needs pp_writer_put_alone. */
bool pp_writer_put(struct pp_stream_writer *writer, const struct pp_record *record);

/* `block` has room for a block's header and the record, which is no larger than a block may be. */
void pp_writer_put_alone(struct pp_stream_writer *writer, const struct pp_record *record,
			 uint8_t *block);

/* `shared` is as for pp_stream_put_sample. */
void pp_writer_put_sample(struct pp_stream_writer *writer, const struct pp_stream_sample *sample,
			  uint32_t shared);

/* Write a RESET if one is due. After one, no thread's previous sample can be shared. */
bool pp_writer_reset_if_due(struct pp_stream_writer *writer);

/* Before the few records that end a stream, on which nothing depends. */
void pp_writer_end_last_group(struct pp_stream_writer *writer);

/* Hand the owner all that is buffered. */
void pp_writer_flush(struct pp_stream_writer *writer);

#endif
