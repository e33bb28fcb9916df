/* The bytes of a recording to records and samples. Any bytes may be given. */
#ifndef PP_FORMAT_READERS_STREAM_READ_H
#define PP_FORMAT_READERS_STREAM_READ_H

#include <stdio.h>

#include "format/stream/decode.h"

/* What these are given lasts only for the call. Each returns false to stop the reading. */
struct pp_stream_visitor {
	/*
	 * Every record but SAMPLE and RESET; those of unknown types too. A RESET is
	 * given only where reading resumes after damage, to say that records are missing.
	 */
	bool (*record)(void *context, const struct pp_record *record);
	/* The `shared` outermost frames are those of the thread's previous sample. */
	bool (*sample)(void *context, const struct pp_stream_sample *sample, uint32_t shared);
	void *context;
};

enum pp_stream_status {
	PP_STREAM_OK,	   /* it ends between blocks, or the visitor stopped */
	PP_STREAM_CUT,	   /* it ends inside the header or a block */
	PP_STREAM_DAMAGED, /* a block is not as it was written */
	PP_STREAM_EMPTY,
	PP_STREAM_FOREIGN, /* not a recording */
	PP_STREAM_OTHER_VERSION,
	PP_STREAM_UNREADABLE,
};

struct pp_stream_result {
	enum pp_stream_status status;
	uint64_t good_bytes;	 /* all before this offset was visited */
	bool has_resumed;	 /* sound blocks were found after damage */
	uint64_t lost_bytes;	 /* then: what was passed over */
	uint64_t lost_samples;	 /* in sound blocks, but coded against samples that are lost */
	uint64_t restored_bytes; /* of damaged blocks that a PARITY made whole; the status is OK */
	uint64_t further_files;	 /* that were joined to its end, and were read too */
	uint32_t version;
	int write_errno; /* why the writer had to stop, or 0 */
	int read_errno;	 /* with PP_STREAM_UNREADABLE */
};

/* Visit all that can be decoded. One block is held in memory, or after damage one group. */
struct pp_stream_result pp_stream_read(FILE *in, const struct pp_stream_visitor *visitor);

/* Reads a file while it grows. `in` is borrowed, and can seek; `visitor` is copied. */
struct pp_stream_follower *pp_stream_follower_create(FILE *in,
						     const struct pp_stream_visitor *visitor);
void pp_stream_follower_destroy(struct pp_stream_follower *follower);

/*
 * Visit the whole blocks that have come since the last call. Of what precedes `good_bytes`, only
 * the header is read again. A file that is cut or empty is OK; any other status is final.
 */
struct pp_stream_result pp_stream_follow(struct pp_stream_follower *follower);

#endif
