#include "format/jit/jitdump.h"
#include "format/stream/encode.h"

static enum pp_jitdump_status read_header(struct pp_jitdump_reader *reader, struct pp_cursor *input)
{
	struct pp_cursor header = *input;
	uint32_t magic = pp_cursor_u32(&header);

	if (!header.failed && magic != PP_JITDUMP_MAGIC)
		return PP_JITDUMP_DAMAGED;
	// The specification says 2 and perf accepts 1; the layout is the same.
	uint32_t version = pp_cursor_u32(&header);
	uint32_t size = pp_cursor_u32(&header);

	pp_cursor_u32(&header);
	uint32_t spare = pp_cursor_u32(&header);
	uint32_t pid = pp_cursor_u32(&header);

	pp_cursor_u64(&header);
	uint64_t flags = pp_cursor_u64(&header);

	if (header.failed)
		return PP_JITDUMP_NEEDS_MORE;
	if (version > 2 || size < PP_JITDUMP_HEADER_SIZE || size > PP_JITDUMP_MAX_FUNCTION_SIZE)
		return PP_JITDUMP_DAMAGED;
	if (size > input->left)
		return PP_JITDUMP_NEEDS_MORE;
	pp_cursor_take(input, size);
	reader->has_header = true;
	reader->counts_cycles = flags & PP_JITDUMP_ARCH_TIMESTAMP;
	reader->is_ours = spare == PP_JITDUMP_OUR_MARK;
	reader->pid = pid;
	return PP_JITDUMP_RECORD;
}

/* The rows of a LINES record that lie in the code, in rising order, as the blob code.lines. */
static struct pp_bytes convert_lines(const struct pp_jitdump_reader *reader, struct pp_cursor rows,
				     uint64_t avma, uint64_t code_size)
{
	struct pp_bytes file = { 0 };
	uint64_t least_offset = 0;
	size_t used = 0;

	if (pp_cursor_u64(&rows) != avma)
		return (struct pp_bytes){ 0 };
	for (uint64_t count = pp_cursor_u64(&rows); count > 0; count--) {
		uint64_t offset = pp_cursor_u64(&rows) - avma;
		uint32_t line = pp_cursor_u32(&rows);

		pp_cursor_u32(&rows);
		struct pp_bytes name = pp_cursor_string(&rows);

		if (rows.failed)
			break;
		if (name.size != 1 || *(const char *)name.data != PP_JITDUMP_SAME_FILE[0])
			file = name;
		if (offset < least_offset || offset >= code_size)
			continue;
		if (2 * PP_ULEB_MAX_SIZE + file.size + 1 > reader->lines_room_size - used)
			break;
		uint8_t *out = pp_put_uleb(pp_put_uleb(reader->lines_room + used, offset), line);

		if (file.size > 0)
			__builtin_memcpy(out, file.data, file.size);
		out[file.size] = 0;
		used = out + file.size + 1 - reader->lines_room;
		least_offset = offset;
	}
	return (struct pp_bytes){ reader->lines_room, used };
}

/* The body of an UNWINDING record without its padding, or nothing if it holds less than it says. */
static struct pp_bytes unwinding_of(struct pp_cursor body)
{
	struct pp_cursor rest = body;
	uint64_t size = pp_cursor_u64(&rest);

	pp_cursor_take(&rest, 16);
	pp_cursor_take(&rest, size);
	return (struct pp_bytes){ body.at, rest.failed ? 0 : body.left - rest.left };
}

static bool is_range(uint64_t avma, uint64_t size)
{
	return avma + size > avma;
}

static bool read_load(struct pp_cursor *body, struct pp_record *record)
{
	pp_cursor_take(body, 16);
	uint64_t avma = pp_cursor_u64(body);
	uint64_t size = pp_cursor_u64(body);

	pp_cursor_u64(body);
	record->type = PP_RECORD_CODE_LOAD;
	record->code.avma = avma;
	record->code.size = size;
	record->code.name = pp_cursor_string(body);
	// A name is of use without the code, which some writers leave out.
	if (size <= body->left)
		record->code.bytes = pp_cursor_take(body, size);
	return is_range(avma, size);
}

static bool read_move(struct pp_cursor *body, struct pp_record *record)
{
	pp_cursor_take(body, 16);
	record->type = PP_RECORD_CODE_MOVE;
	record->code.avma = pp_cursor_u64(body);
	record->code.new_avma = pp_cursor_u64(body);
	record->code.size = pp_cursor_u64(body);
	return is_range(record->code.new_avma, record->code.size);
}

enum pp_jitdump_status pp_jitdump_next(struct pp_jitdump_reader *reader, struct pp_cursor *input,
				       struct pp_record *record_ret)
{
	if (!reader->has_header) {
		enum pp_jitdump_status status = read_header(reader, input);

		if (status != PP_JITDUMP_RECORD)
			return status;
	}
	// Lines and unwind data stay in the input until their load has come, so nothing is copied.
	struct pp_cursor ahead = *input, lines = { 0 }, unwinding = { 0 };

	for (;;) {
		if (!lines.at && !unwinding.at)
			*input = ahead;
		size_t held = input->left - ahead.left;
		uint32_t type = pp_cursor_u32(&ahead);
		uint32_t size = pp_cursor_u32(&ahead);
		uint64_t time_ns = pp_cursor_u64(&ahead);

		if (ahead.failed)
			return PP_JITDUMP_NEEDS_MORE;
		if (size < PP_JITDUMP_PREFIX_SIZE || held + size > PP_JITDUMP_MAX_FUNCTION_SIZE)
			return PP_JITDUMP_DAMAGED;
		struct pp_cursor body = pp_cursor_split(&ahead, size - PP_JITDUMP_PREFIX_SIZE);

		if (body.failed)
			return PP_JITDUMP_NEEDS_MORE;
		if (type == PP_JITDUMP_LINES)
			lines = body;
		if (type == PP_JITDUMP_UNWINDING)
			unwinding = body;
		if (type != PP_JITDUMP_LOAD && type != PP_JITDUMP_MOVE)
			continue;

		*record_ret = (struct pp_record){ .time_ns = reader->counts_cycles ? 0 : time_ns };
		bool is_code = type == PP_JITDUMP_LOAD ? read_load(&body, record_ret)
						       : read_move(&body, record_ret);

		if (body.failed)
			return PP_JITDUMP_DAMAGED;
		if (!is_code) {
			lines = unwinding = (struct pp_cursor){ 0 };
			continue;
		}
		if (type == PP_JITDUMP_LOAD) {
			record_ret->code.lines = convert_lines(reader, lines, record_ret->code.avma,
							       record_ret->code.size);
			record_ret->code.unwinding = unwinding_of(unwinding);
		}
		*input = ahead;
		return PP_JITDUMP_RECORD;
	}
}
