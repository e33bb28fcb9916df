#include "format/dotnet/nettrace_frame.h"

#define MAGIC "Nettrace"
#define SERIALIZER "\x14\0\0\0!FastSerialization.1"
#define TEXT(literal) ((struct pp_bytes){ literal, sizeof(literal) - 1 })

enum { TAG_NULL = 1, TAG_BEGIN = 5, TAG_END = 6 };
/* Until format 5, a block is an object of the FastSerialization library. */
enum { OLDEST_VERSION = 4, LAST_WITH_OBJECTS = 5, NEWEST_VERSION = 6 };
enum { TRACE_BODY_SIZE = 48, LONGEST_TYPE_NAME = 256 };

static bool starts_with(struct pp_bytes bytes, struct pp_bytes prefix)
{
	const uint8_t *have = bytes.data, *want = prefix.data;

	if (bytes.size < prefix.size)
		return false;
	for (size_t i = 0; i < prefix.size; i++)
		if (have[i] != want[i])
			return false;
	return true;
}

static bool skip_text(struct pp_cursor *cursor, struct pp_bytes text)
{
	if (!starts_with((struct pp_bytes){ cursor->at, cursor->left }, text))
		return false;
	pp_cursor_take(cursor, text.size);
	return true;
}

bool pp_nettrace_has_magic(struct pp_bytes start)
{
	return starts_with(start, TEXT(MAGIC)) || starts_with(start, TEXT(SERIALIZER));
}

static enum pp_nettrace_block_kind kind_named(struct pp_bytes name)
{
	const struct pp_bytes names[] = {
		[PP_NETTRACE_TRACE] = TEXT("Trace"),
		[PP_NETTRACE_METADATA] = TEXT("MetadataBlock"),
		[PP_NETTRACE_STACKS] = TEXT("StackBlock"),
		[PP_NETTRACE_EVENTS] = TEXT("EventBlock"),
		[PP_NETTRACE_SEQUENCE_POINT] = TEXT("SPBlock"),
	};

	for (size_t kind = PP_NETTRACE_TRACE; kind < sizeof(names) / sizeof(*names); kind++)
		if (name.size == names[kind].size && starts_with(name, names[kind]))
			return kind;
	return PP_NETTRACE_OTHER;
}

/* After a mismatch: if the cursor ran out, the rest has not come yet; if not, the data is wrong. */
static enum pp_nettrace_step failure(const struct pp_cursor *cursor)
{
	return cursor->failed ? PP_NETTRACE_NEEDS_MORE : PP_NETTRACE_DAMAGED;
}

static enum pp_nettrace_step read_stream_header(struct pp_cursor *cursor, uint32_t *version)
{
	bool has_magic = skip_text(cursor, TEXT(MAGIC));

	*version = 0;
	if (skip_text(cursor, TEXT(SERIALIZER)))
		return PP_NETTRACE_GOT_BLOCK;
	// From format 6 on, a zero and the version stand where the serializer's name did.
	if (has_magic && skip_text(cursor, TEXT("\0\0\0\0"))) {
		*version = pp_cursor_u32(cursor);
		if (!cursor->failed && *version != NEWEST_VERSION)
			return PP_NETTRACE_OTHER_VERSION;
		pp_cursor_u32(cursor); // the minor version, which only adds
		return cursor->failed ? PP_NETTRACE_NEEDS_MORE : PP_NETTRACE_GOT_BLOCK;
	}
	pp_cursor_take(cursor, TEXT(SERIALIZER).size);
	return failure(cursor);
}

static enum pp_nettrace_step read_type(struct pp_cursor *cursor, bool is_first,
				       uint32_t *format_version, struct pp_nettrace_block *block)
{
	// The tags are not checked before the version is, since older formats have others.
	struct pp_bytes tags = pp_cursor_take(cursor, 3);
	uint32_t version = pp_cursor_u32(cursor);

	if (is_first && !cursor->failed) {
		*format_version = version;
		if (version < OLDEST_VERSION || version > LAST_WITH_OBJECTS)
			return PP_NETTRACE_OTHER_VERSION;
	}
	pp_cursor_u32(cursor); // the oldest reader that will do
	uint32_t name_size = pp_cursor_u32(cursor);
	const uint8_t begin[] = { TAG_BEGIN, TAG_BEGIN, TAG_NULL };

	if (!starts_with(tags, (struct pp_bytes){ begin, sizeof(begin) }) ||
	    name_size > LONGEST_TYPE_NAME)
		return failure(cursor);
	block->kind = kind_named(pp_cursor_take(cursor, name_size));
	if (pp_cursor_u8(cursor) != TAG_END || is_first != (block->kind == PP_NETTRACE_TRACE))
		return failure(cursor);
	return PP_NETTRACE_GOT_BLOCK;
}

/* `end_offset` is how far into the stream the cursor's bytes end. */
static enum pp_nettrace_step take_object(struct pp_cursor *cursor, uint64_t end_offset,
					 bool is_first, uint32_t *version,
					 struct pp_nettrace_block *block)
{
	uint32_t size = TRACE_BODY_SIZE;

	if (!is_first && cursor->left > 0 && *cursor->at == TAG_NULL)
		return PP_NETTRACE_AT_END;
	enum pp_nettrace_step step = read_type(cursor, is_first, version, block);

	if (step != PP_NETTRACE_GOT_BLOCK)
		return step;
	if (block->kind != PP_NETTRACE_TRACE) {
		size = pp_cursor_u32(cursor);
		// The body is aligned to four bytes of the whole stream.
		pp_cursor_take(cursor, -(end_offset - cursor->left) % 4);
	}
	block->body = pp_cursor_take(cursor, size);
	return pp_cursor_u8(cursor) == TAG_END ? PP_NETTRACE_GOT_BLOCK : failure(cursor);
}

/* A block of format 6: three bytes of size, one of kind, and the body. */
static enum pp_nettrace_step take_sized_block(struct pp_cursor *cursor, bool is_first,
					      struct pp_nettrace_block *block)
{
	static const uint8_t kinds[] = {
		[1] = PP_NETTRACE_TRACE_6,
		[2] = PP_NETTRACE_EVENTS_6,
		[3] = PP_NETTRACE_METADATA_6,
		[4] = PP_NETTRACE_SEQUENCE_POINT_6,
		[5] = PP_NETTRACE_STACKS,
		[6] = PP_NETTRACE_THREADS_6,
		[7] = PP_NETTRACE_REMOVED_THREADS_6,
	};
	uint32_t header = pp_cursor_u32(cursor), kind = header >> 24;

	block->kind = kind < sizeof(kinds) ? kinds[kind] : PP_NETTRACE_OTHER;
	block->body = pp_cursor_take(cursor, header & 0xffffff);
	if (cursor->failed || is_first != (block->kind == PP_NETTRACE_TRACE_6))
		return failure(cursor);
	return kind == 0 ? PP_NETTRACE_AT_END : PP_NETTRACE_GOT_BLOCK;
}

enum pp_nettrace_step pp_nettrace_take_block(struct pp_cursor *rest, uint64_t offset,
					     uint32_t *version, struct pp_nettrace_block *block)
{
	struct pp_cursor cursor = *rest;
	enum pp_nettrace_step step =
		offset == 0 ? read_stream_header(&cursor, version) : PP_NETTRACE_GOT_BLOCK;

	*block = (struct pp_nettrace_block){ 0 };
	if (step == PP_NETTRACE_GOT_BLOCK)
		step = *version > LAST_WITH_OBJECTS ? take_sized_block(&cursor, offset == 0, block)
						    : take_object(&cursor, offset + rest->left,
								  offset == 0, version, block);
	if (step == PP_NETTRACE_GOT_BLOCK)
		*rest = cursor;
	return step;
}
