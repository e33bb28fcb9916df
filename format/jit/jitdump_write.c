#include "format/jit/jitdump_write.h"

#include "format/stream/machine.h"

static void put(const struct pp_jitdump_writer *writer, struct pp_bytes bytes)
{
	if (bytes.size > 0)
		writer->write(writer->context, bytes.data, bytes.size);
}

static uint64_t pair(uint32_t first, uint32_t second)
{
	return (uint64_t)second << 32 | first;
}

#define PUT_WORDS(writer, ...)                                                                     \
	do {                                                                                       \
		const uint64_t words[] = { __VA_ARGS__ };                                          \
		put(writer, (struct pp_bytes){ words, sizeof(words) });                            \
	} while (0)

static void put_zeros(const struct pp_jitdump_writer *writer, size_t size)
{
	static const uint8_t zeros[256];

	for (size_t part; size > 0; size -= part) {
		part = size < sizeof(zeros) ? size : sizeof(zeros);
		put(writer, (struct pp_bytes){ zeros, part });
	}
}

void pp_jitdump_write_header(const struct pp_jitdump_writer *writer, uint16_t machine,
			     uint64_t time_ns)
{
	PUT_WORDS(writer, pair(PP_JITDUMP_MAGIC, PP_JITDUMP_VERSION),
		  pair(PP_JITDUMP_HEADER_SIZE, machine), pair(writer->mark, writer->pid), time_ns,
		  0);
}

struct jitdump_line {
	uint64_t offset, line;
	struct pp_bytes file;
};

struct jitdump_lines {
	struct pp_cursor cursor;
	uint64_t code_size;
	struct jitdump_line row;
};

static struct jitdump_lines rows_of(const struct pp_record *load)
{
	struct pp_bytes blob = load->code.lines;

	return (struct jitdump_lines){ .cursor = pp_cursor_over(blob.data, blob.size),
				       .code_size = load->code.size };
}

/* perf ends its line table at the last row's address, so one more row is made at the code's end. */
static bool next_row(struct jitdump_lines *rows)
{
	if (rows->row.offset == rows->code_size)
		return false;
	struct jitdump_line row;

	row.offset = pp_cursor_uleb(&rows->cursor);
	row.line = pp_cursor_uleb(&rows->cursor);
	row.file = pp_cursor_string(&rows->cursor);
	if (!rows->cursor.failed && row.offset >= rows->row.offset && row.offset < rows->code_size)
		rows->row = row;
	else
		rows->row.offset = rows->code_size;
	return rows->row.file.data != NULL;
}

/* The unwind data, or nothing if its sizes would make perf read beyond it. */
static struct pp_bytes unwinding_of(const struct pp_record *load)
{
	struct pp_bytes blob = load->code.unwinding;
	struct pp_cursor cursor = pp_cursor_over(blob.data, blob.size);
	uint64_t size = pp_cursor_u64(&cursor);
	uint64_t hdr_size = pp_cursor_u64(&cursor);

	pp_cursor_u64(&cursor);
	// With no .eh_frame_hdr, perf would also give the data to every later function.
	if (cursor.failed || size != cursor.left || hdr_size == 0 || hdr_size > size)
		return (struct pp_bytes){ 0 };
	return blob;
}

uint64_t pp_jitdump_mapped_size(const struct pp_record *load)
{
	struct pp_bytes unwinding = unwinding_of(load);
	struct pp_cursor cursor = pp_cursor_over(unwinding.data, unwinding.size);
	uint64_t size = load->code.size;

	pp_cursor_take(&cursor, 16);
	uint64_t mapped_size = pp_cursor_u64(&cursor);

	return mapped_size > 0 ? ((size + 7) & -UINT64_C(8)) + mapped_size : size;
}

bool pp_jitdump_write_load(const struct pp_jitdump_writer *writer, const struct pp_record *load,
			   uint64_t index)
{
	uint64_t time_ns = load->time_ns;
	uint64_t avma = load->code.avma, code_size = load->code.size;
	struct pp_bytes name = load->code.name, code = load->code.bytes;
	struct pp_bytes unwinding = unwinding_of(load);
	uint64_t row_count = 0, lines_size = PP_JITDUMP_LINES_SIZE;

	if (code_size == 0 || code_size > PP_JITDUMP_MAX_FUNCTION_SIZE)
		return false;
	for (size_t i = 0; i < name.size; i++) {
		if (((const char *)name.data)[i] == 0)
			name.size = i;
	}
	for (struct jitdump_lines rows = rows_of(load); next_row(&rows); row_count++)
		lines_size += PP_JITDUMP_ROW_SIZE + rows.row.file.size + 1;
	uint64_t load_size = PP_JITDUMP_LOAD_SIZE + name.size + 1 + code_size;

	if (lines_size + PP_JITDUMP_PREFIX_SIZE + unwinding.size + load_size >
	    PP_JITDUMP_MAX_FUNCTION_SIZE)
		return false;
	if (row_count > 0)
		PUT_WORDS(writer, pair(PP_JITDUMP_LINES, lines_size), time_ns, avma, row_count);
	for (struct jitdump_lines rows = rows_of(load); next_row(&rows);) {
		PUT_WORDS(writer, avma + rows.row.offset, pair(rows.row.line, 0));
		put(writer, rows.row.file);
		put_zeros(writer, 1);
	}
	if (unwinding.size > 0) {
		PUT_WORDS(writer,
			  pair(PP_JITDUMP_UNWINDING, PP_JITDUMP_PREFIX_SIZE + unwinding.size),
			  time_ns);
		put(writer, unwinding);
	}
	// perf finds the code by counting back from the record's end, so no padding may follow.
	PUT_WORDS(writer, pair(PP_JITDUMP_LOAD, load_size), time_ns, pair(writer->pid, writer->pid),
		  avma, avma, code_size, index);
	put(writer, name);
	put_zeros(writer, 1);
	code.size = code.size < code_size ? code.size : code_size;
	put(writer, code);
	put_zeros(writer, code_size - code.size);
	return true;
}

void pp_jitdump_write_move(const struct pp_jitdump_writer *writer, const struct pp_record *move,
			   uint64_t index)
{
	PUT_WORDS(writer, pair(PP_JITDUMP_MOVE, PP_JITDUMP_MOVE_SIZE), move->time_ns,
		  pair(writer->pid, writer->pid), move->code.new_avma, move->code.avma,
		  move->code.new_avma, move->code.size, index);
}

void pp_jitdump_write_close(const struct pp_jitdump_writer *writer, uint64_t time_ns)
{
	PUT_WORDS(writer, pair(PP_JITDUMP_CLOSE, PP_JITDUMP_PREFIX_SIZE), time_ns);
}
