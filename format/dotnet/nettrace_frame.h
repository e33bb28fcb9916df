/*
 * The framing of .NET's nettrace stream, formats 4 to 6: bytes in, blocks out. Allocates nothing,
 * so the preloaded library can cut a live stream at the same places as the tools cut a file.
 */
#ifndef PP_FORMAT_DOTNET_NETTRACE_FRAME_H
#define PP_FORMAT_DOTNET_NETTRACE_FRAME_H

#include "format/cursor.h"

/* These values are stored in recordings. */
enum pp_nettrace_block_kind {
	PP_NETTRACE_OTHER,
	PP_NETTRACE_TRACE, /* first: the clock and the process */
	PP_NETTRACE_METADATA,
	PP_NETTRACE_STACKS,
	PP_NETTRACE_EVENTS,
	PP_NETTRACE_SEQUENCE_POINT,
	/* Format 6 lays out all but the stacks anew, and refers to threads by an index. */
	PP_NETTRACE_TRACE_6,
	PP_NETTRACE_METADATA_6,
	PP_NETTRACE_EVENTS_6,
	PP_NETTRACE_SEQUENCE_POINT_6,
	PP_NETTRACE_THREADS_6,
	PP_NETTRACE_REMOVED_THREADS_6,
};

enum pp_nettrace_step {
	PP_NETTRACE_GOT_BLOCK,
	PP_NETTRACE_NEEDS_MORE, /* the bytes end inside a block */
	PP_NETTRACE_AT_END,	/* the stream's end mark */
	PP_NETTRACE_DAMAGED,
	PP_NETTRACE_OTHER_VERSION,
};

struct pp_nettrace_block {
	enum pp_nettrace_block_kind kind;
	struct pp_bytes body;
};

/* Whether a stream of any version, netperf included, starts with these bytes. 32 are enough. */
bool pp_nettrace_has_magic(struct pp_bytes start);

/*
 * Take the next block from `rest`, which starts `offset` bytes into its stream. `rest` moves only
 * if the result is PP_NETTRACE_GOT_BLOCK. `version` is the format's: it is set at offset 0, for
 * PP_NETTRACE_OTHER_VERSION too, and must be passed in from then on.
 */
enum pp_nettrace_step pp_nettrace_take_block(struct pp_cursor *rest, uint64_t offset,
					     uint32_t *version, struct pp_nettrace_block *block);

#endif
