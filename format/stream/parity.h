/*
 * What lets a reader restore a damaged block. Each sample is coded against those before it, so a
 * block that stayed lost would take later ones with it.
 *
 * Blocks form groups, and a block with one PARITY record follows each. Its bytes are the XOR of the
 * group's bytes, cut into rows of its width. Any run of bytes that is no longer than a row can be
 * worked out from the others. They are inverted, or those of a short group could hold a copy of a
 * block, which a search for sound blocks would find. Allocates nothing; async-signal-safe.
 */
#ifndef PP_FORMAT_STREAM_PARITY_H
#define PP_FORMAT_STREAM_PARITY_H

#include "format/stream/records.h"

enum { PP_PARITY_MAX_WIDTH = 8 << 10 };

/* Of one group. It starts as zeros. */
struct pp_parity {
	uint64_t size;		/* of the group so far */
	uint64_t largest;	/* of its blocks */
	uint64_t previous_size; /* of the PARITY block before it */
	uint8_t row[PP_PARITY_MAX_WIDTH];
};

/* Add a block, with its header. */
void pp_parity_add(struct pp_parity *parity, const uint8_t *block, size_t size);

/* Whether the group is so long that a PARITY of a sixteenth of it is as wide as its blocks. */
bool pp_parity_is_due(const struct pp_parity *parity);

/*
 * Write the group's PARITY block, which takes PP_PARITY_BLOCK_BOUND at most, and begin the next
 * group. Returns the end.
 */
enum { PP_PARITY_BLOCK_BOUND = PP_PARITY_MAX_WIDTH + 64 };
uint8_t *pp_parity_put_block(uint8_t *out, struct pp_parity *parity);

/* For a reader: a PARITY block of this size has ended the group. */
void pp_parity_restart(struct pp_parity *parity, size_t block_size);

/*
 * `before` has the start of a group, and `rest` is all the rest of it. Rewrite a row's width of it
 * from `from` on, but no further than `until`, so that it agrees with `record`. False, with nothing
 * changed, if that is not of this group. Only the blocks' checksums tell whether the outcome is
 * right, which it is if all that was wrong lay there.
 */
bool pp_parity_restore(const struct pp_parity *before, const struct pp_parity_record *record,
		       uint8_t *rest, size_t rest_size, size_t from, size_t until);

#endif
