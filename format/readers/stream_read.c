#include "format/readers/stream_read.h"

#include <errno.h>
#include <glib.h>
#include <string.h>

#include "format/stream/encode.h"
#include "format/stream/parity.h"

struct stream_reader {
	const struct pp_stream_visitor *visitor;
	struct pp_sample_coder coder;
	GHashTable *stacks; /* thread id to a GArray of its previous sample's frames */
	FILE *in;
	GByteArray *window; /* bytes that have been read; those from `at` on are not yet used */
	size_t at;
	bool is_lost; /* since damage, and until a RESET, samples cannot be decoded */
	struct pp_stream_result *result;
	bool is_stopped;
	struct pp_parity parity; /* of the blocks since the last PARITY */
};

static GArray *previous_stack(struct stream_reader *reader, uint32_t tid)
{
	GArray *stack = g_hash_table_lookup(reader->stacks, GUINT_TO_POINTER(tid));

	if (!stack) {
		stack = g_array_new(false, false, sizeof(uint64_t));
		g_hash_table_insert(reader->stacks, GUINT_TO_POINTER(tid), stack);
	}
	return stack;
}

/* Turn `stack`, the thread's previous one, into this sample's. Returns how many frames stay. */
static uint32_t take_frames(struct pp_cursor *cursor, uint64_t *dictionary, GArray *stack)
{
	uint64_t shared = pp_cursor_uleb(cursor), fresh = pp_cursor_uleb(cursor);

	if (shared > stack->len || fresh > PP_STACK_MAX_FRAMES - shared) {
		pp_cursor_fail(cursor);
		return 0;
	}
	g_array_set_size(stack, shared + fresh);
	for (size_t i = shared; i < stack->len; i++) {
		uint64_t *frame = &g_array_index(stack, uint64_t, i);
		uint64_t raw = pp_cursor_uleb(cursor);

		// Odd: a difference from the caller's frame. Even: an index of the dictionary.
		if (raw & 1) {
			*frame = (i > 0 ? frame[-1] : 0) + pp_unzigzag(raw >> 1);
			dictionary[pp_dictionary_slot(*frame)] = *frame;
		} else if (raw >> 1 < 1 << PP_DICTIONARY_BITS) {
			*frame = dictionary[raw >> 1];
		} else {
			pp_cursor_fail(cursor);
		}
	}
	return shared;
}

/* A later version's reason for a cut still means that the stack is cut. */
static enum pp_stop known_stop(uint64_t stop)
{
	return stop <= PP_STOP_UNSEEN ? stop : PP_STOP_NO_RULE;
}

static bool visit_sample(struct stream_reader *reader, struct pp_cursor *cursor)
{
	struct pp_sample_coder *coder = &reader->coder;
	struct pp_stream_sample sample = { 0 };

	sample.tid = coder->tid += pp_unzigzag(pp_cursor_uleb(cursor));
	sample.time_ns = coder->time_ns += pp_unzigzag(pp_cursor_uleb(cursor));
	sample.weight = coder->weight_ns += pp_unzigzag(pp_cursor_uleb(cursor));
	sample.flags = pp_cursor_uleb(cursor);
	uint64_t state = pp_cursor_uleb(cursor);

	sample.activity = state & 3;
	sample.mark = state >> 2 & 3;
	sample.stop = known_stop(state >> 4 & 15);
	if (sample.flags & PP_SAMPLE_HAS_SYSCALL)
		sample.syscall = pp_cursor_uleb(cursor);

	GArray *stack = previous_stack(reader, sample.tid);
	uint32_t shared = take_frames(cursor, coder->dictionary, stack);

	if (cursor->failed)
		return false;
	sample.frames = (const void *)stack->data;
	sample.depth = stack->len;
	reader->is_stopped = !reader->visitor->sample(reader->visitor->context, &sample, shared);
	return true;
}

static void reset(struct stream_reader *reader)
{
	memset(&reader->coder, 0, sizeof(reader->coder));
	g_hash_table_remove_all(reader->stacks);
	reader->is_lost = false;
}

static bool visit_record(struct stream_reader *reader, uint64_t type, struct pp_cursor *payload)
{
	struct pp_record record;

	if (type == PP_RECORD_RESET) {
		reset(reader);
		return true;
	}
	/*
	 * A type that this version does not know may have another layout, so it is skipped. A known
	 * type that does not parse is damage.
	 */
	if (!pp_stream_take_fields(payload, type, &record))
		return type > PP_RECORD_RUNTIME ||
		       (type > PP_RECORD_EXEC_FAILED && type < PP_RECORD_CODE_LOAD);
	if (type == PP_RECORD_THREAD_END)
		g_hash_table_remove(reader->stacks, GUINT_TO_POINTER(record.thread.tid));
	reader->is_stopped = !reader->visitor->record(reader->visitor->context, &record);
	return true;
}

static bool visit_block(struct stream_reader *reader, struct pp_cursor cursor)
{
	while (cursor.left > 0 && !reader->is_stopped) {
		uint64_t type = pp_cursor_uleb(&cursor);
		struct pp_cursor payload = pp_cursor_split(&cursor, pp_cursor_uleb(&cursor));

		if (cursor.failed)
			return false;
		if (type == PP_RECORD_SAMPLE && reader->is_lost)
			reader->result->lost_samples++;
		else if (!(type == PP_RECORD_SAMPLE ? visit_sample(reader, &payload)
						    : visit_record(reader, type, &payload)))
			return false;
	}
	return true;
}

/* The next `size` bytes, or as many as there are. They last until the next call. */
static struct pp_cursor peek(struct stream_reader *reader, size_t size)
{
	GByteArray *window = reader->window;

	if (reader->at > 0 && (reader->at == window->len || reader->at > PP_BLOCK_MAX_SIZE)) {
		g_byte_array_remove_range(window, 0, reader->at);
		reader->at = 0;
	}
	size_t had = window->len;

	if (reader->at + size > had && !feof(reader->in)) {
		g_byte_array_set_size(window, reader->at + size);
		g_byte_array_set_size(
			window, had + fread(window->data + had, 1, window->len - had, reader->in));
	}
	return pp_cursor_over(window->data + reader->at, MIN(size, window->len - reader->at));
}

/* Look at the block that begins `skip` bytes on, without taking it. */
static enum pp_stream_status peek_block(struct stream_reader *reader, size_t skip,
					uint32_t max_size, struct pp_cursor *records_ret,
					uint32_t *checksum_ret)
{
	struct pp_cursor header = peek(reader, skip + PP_BLOCK_HEADER_SIZE);

	pp_cursor_take(&header, skip);
	uint32_t size = pp_cursor_u32(&header);

	*checksum_ret = pp_cursor_u32(&header);
	if (header.failed)
		return PP_STREAM_CUT;
	if (size > max_size)
		return PP_STREAM_DAMAGED;
	*records_ret = peek(reader, skip + PP_BLOCK_HEADER_SIZE + size);
	pp_cursor_take(records_ret, skip + PP_BLOCK_HEADER_SIZE);
	return records_ret->left < size ? PP_STREAM_CUT : PP_STREAM_OK;
}

/* Much quicker than the checksum at telling that bytes are no block. */
static bool is_whole_records(struct pp_cursor cursor)
{
	while (cursor.left > 0 && pp_cursor_uleb(&cursor) != 0)
		pp_cursor_take(&cursor, pp_cursor_uleb(&cursor));
	return cursor.left == 0 && !cursor.failed;
}

/* Larger blocks are rare, and each place that might begin one would cost its whole size. */
enum { SOUGHT_BLOCK_MAX_SIZE = 64 << 10 };

static bool is_sound_block(struct stream_reader *reader, size_t skip, uint32_t max_size,
			   struct pp_cursor *records_ret)
{
	uint32_t checksum;

	return peek_block(reader, skip, max_size, records_ret, &checksum) == PP_STREAM_OK &&
	       records_ret->left > 0 && is_whole_records(*records_ret) &&
	       pp_stream_checksum(records_ret->at, records_ret->left) == checksum;
}

/* Pass over bytes until a sound block begins. False if none does. */
static bool find_block(struct stream_reader *reader)
{
	struct pp_cursor records;

	for (; peek(reader, PP_BLOCK_HEADER_SIZE + 1).left > PP_BLOCK_HEADER_SIZE; reader->at++) {
		if (is_sound_block(reader, 0, SOUGHT_BLOCK_MAX_SIZE, &records))
			return true;
		reader->result->lost_bytes++;
	}
	return false;
}

static bool is_parity_block(struct pp_cursor records)
{
	return pp_cursor_uleb(&records) == PP_RECORD_PARITY;
}

/* Follow sound blocks from `*skip` on to a PARITY. Its blob lasts until the next peek. */
static bool find_parity(struct stream_reader *reader, size_t *skip, struct pp_record *record_ret)
{
	enum { FARTHEST = 64 * PP_PARITY_MAX_WIDTH };
	struct pp_cursor records;

	for (; *skip < FARTHEST && is_sound_block(reader, *skip, FARTHEST, &records);
	     *skip += PP_BLOCK_HEADER_SIZE + records.left)
		if (is_parity_block(records))
			return pp_stream_take_record(&records, record_ret);
	return false;
}

/*
 * Where in the `damaged` bytes the fault lies is not known, so each place is tried until the first
 * block is sound. The group ends after `end` bytes.
 */
static bool try_windows(struct stream_reader *reader, struct pp_parity_record parity,
			size_t damaged, size_t end)
{
	enum { MAX_WINDOWS = 128 };
	/* Both lie in the window, which a peek may move. */
	g_autofree void *row = g_memdup2(parity.bytes.data, parity.bytes.size);
	g_autofree void *original = g_memdup2(reader->window->data + reader->at, damaged);
	struct pp_cursor records;

	parity.bytes.data = row;
	for (size_t i = 0, from = 0; i < MAX_WINDOWS && from < damaged;
	     i++, from += parity.bytes.size / 2) {
		if (!pp_parity_restore(&reader->parity, &parity, reader->window->data + reader->at,
				       end, from, damaged))
			return false;
		if (is_sound_block(reader, 0, SOUGHT_BLOCK_MAX_SIZE, &records))
			return true;
		memcpy(reader->window->data + reader->at, original, damaged);
	}
	return false;
}

/* Put right the damaged blocks that come next; or pass over one that was itself a PARITY. */
static bool restore_blocks(struct stream_reader *reader)
{
	struct pp_cursor records;
	struct pp_record record;
	size_t damaged = 0;

	while (damaged <= SOUGHT_BLOCK_MAX_SIZE && damaged < peek(reader, damaged + 1).left &&
	       !is_sound_block(reader, damaged, SOUGHT_BLOCK_MAX_SIZE, &records))
		damaged++;
	size_t end = damaged;

	if (damaged == 0 || !find_parity(reader, &end, &record))
		return false;
	if (record.parity.group_size == end - damaged && record.parity.previous_size == damaged) {
		pp_parity_restart(&reader->parity, damaged);
		reader->at += damaged;
	} else if (!try_windows(reader, record.parity, damaged, end)) {
		return false;
	}
	reader->result->restored_bytes += damaged;
	return true;
}

/* As `cat` makes of several files. */
static bool take_further_header(struct stream_reader *reader)
{
	uint8_t header[PP_STREAM_HEADER_SIZE];
	struct pp_cursor next = peek(reader, sizeof(header));

	pp_stream_put_header(header);
	if (next.left < sizeof(header) || memcmp(next.at, header, sizeof(header)) != 0)
		return false;
	reader->at += sizeof(header);
	reader->result->further_files++;
	pp_parity_restart(&reader->parity, 0);
	reset(reader);
	return true;
}

static enum pp_stream_status read_block(struct stream_reader *reader)
{
	struct pp_cursor records;
	uint32_t checksum;
	enum pp_stream_status status =
		peek_block(reader, 0, PP_BLOCK_MAX_SIZE, &records, &checksum);

	if (status != PP_STREAM_OK)
		return status;
	if (pp_stream_checksum(records.at, records.left) != checksum ||
	    !visit_block(reader, records))
		return PP_STREAM_DAMAGED;
	size_t size = PP_BLOCK_HEADER_SIZE + records.left;

	if (is_parity_block(records))
		pp_parity_restart(&reader->parity, size);
	else
		pp_parity_add(&reader->parity, records.at - PP_BLOCK_HEADER_SIZE, size);
	reader->at += size;
	if (!reader->result->has_resumed)
		reader->result->good_bytes += size;
	return PP_STREAM_OK;
}

/* A wrong size can make a block seem cut, so there too the rest is searched. */
static enum pp_stream_status read_blocks(struct stream_reader *reader)
{
	const struct pp_stream_visitor *visitor = reader->visitor;
	struct pp_stream_result *result = reader->result;

	while (!reader->is_stopped && peek(reader, 1).left > 0) {
		enum pp_stream_status status = read_block(reader);

		if (status == PP_STREAM_OK || take_further_header(reader) || restore_blocks(reader))
			continue;
		reader->at++;
		result->lost_bytes++;
		if (!find_block(reader))
			return result->has_resumed ? PP_STREAM_DAMAGED : status;
		result->has_resumed = reader->is_lost = true;
		reader->is_stopped = !visitor->record(
			visitor->context, &(struct pp_record){ .type = PP_RECORD_RESET });
	}
	return result->has_resumed ? PP_STREAM_DAMAGED : PP_STREAM_OK;
}

static enum pp_stream_status read_header(FILE *in, struct pp_stream_result *result)
{
	uint8_t header[PP_STREAM_HEADER_SIZE];
	size_t size = fread(header, 1, sizeof(header), in), magic_size = strlen(PP_STREAM_MAGIC);
	struct pp_cursor cursor = pp_cursor_over(header, size);

	if (size == 0)
		return PP_STREAM_EMPTY;
	if (memcmp(header, PP_STREAM_MAGIC, MIN(size, magic_size)) != 0)
		return PP_STREAM_FOREIGN;
	pp_cursor_take(&cursor, magic_size);
	result->version = pp_cursor_u32(&cursor);
	result->write_errno = (int)pp_cursor_u32(&cursor);
	if (cursor.failed)
		return PP_STREAM_CUT;
	result->good_bytes = size;
	return result->version == PP_STREAM_VERSION ? PP_STREAM_OK : PP_STREAM_OTHER_VERSION;
}

static struct stream_reader *reader_create(FILE *in, const struct pp_stream_visitor *visitor,
					   struct pp_stream_result *result)
{
	struct stream_reader *reader = g_new0(struct stream_reader, 1);

	reader->visitor = visitor;
	reader->stacks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	reader->in = in;
	reader->window = g_byte_array_sized_new(PP_BLOCK_HEADER_SIZE);
	reader->result = result;
	return reader;
}

static void reader_destroy(struct stream_reader *reader)
{
	g_hash_table_unref(reader->stacks);
	g_byte_array_unref(reader->window);
	g_free(reader);
}

struct pp_stream_result pp_stream_read(FILE *in, const struct pp_stream_visitor *visitor)
{
	struct pp_stream_result result = { 0 };

	result.status = read_header(in, &result);
	if (result.status == PP_STREAM_OK) {
		struct stream_reader *reader = reader_create(in, visitor, &result);

		result.status = read_blocks(reader);
		reader_destroy(reader);
	}
	if (ferror(in)) {
		result.status = PP_STREAM_UNREADABLE;
		result.read_errno = errno;
	}
	return result;
}

struct pp_stream_follower {
	struct pp_stream_visitor visitor;
	struct pp_stream_result result;
	struct stream_reader *reader;
};

struct pp_stream_follower *pp_stream_follower_create(FILE *in,
						     const struct pp_stream_visitor *visitor)
{
	struct pp_stream_follower *follower = g_new0(struct pp_stream_follower, 1);

	follower->visitor = *visitor;
	follower->reader = reader_create(in, &follower->visitor, &follower->result);
	return follower;
}

void pp_stream_follower_destroy(struct pp_stream_follower *follower)
{
	reader_destroy(follower->reader);
	g_free(follower);
}

struct pp_stream_result pp_stream_follow(struct pp_stream_follower *follower)
{
	struct stream_reader *reader = follower->reader;
	struct pp_stream_result *result = &follower->result, header = { 0 };

	if (result->status != PP_STREAM_OK)
		return *result;
	// The header is read each time, since a writer that fails puts its errno there.
	fflush(reader->in);
	rewind(reader->in);
	enum pp_stream_status status = read_header(reader->in, &header);

	result->version = header.version;
	result->write_errno = header.write_errno;
	if (status == PP_STREAM_OK) {
		result->good_bytes = MAX(result->good_bytes, header.good_bytes);
		reader->at = reader->window->len;
		fseeko(reader->in, (off_t)result->good_bytes, SEEK_SET);
	}
	while (status == PP_STREAM_OK && !reader->is_stopped)
		status = read_block(reader);
	if (status != PP_STREAM_CUT && status != PP_STREAM_EMPTY)
		result->status = status;
	return *result;
}
