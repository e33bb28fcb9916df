#include "preload/host/api/code.h"

#include "format/stream/encode.h"
#include "preload/host/requests/code.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/process.h"
#include "unwind/dwarf/eh_frame.h"

enum {
	MAX_PART_SIZE = 8 << 20, /* of the code's bytes, of its lines, and of its unwind data */
	MAX_ROW_NUMBERS_SIZE = 10,
	TERMINATOR_SIZE = 4,
	RELATIVE_32 = 0x1b, /* DW_EH_PE_pcrel | DW_EH_PE_sdata4 */
};

struct unwinding_header {
	uint64_t size, index_size, mapped_size;
};

/* An .eh_frame_hdr for one function. Its offsets count from its own start. */
struct frame_index {
	uint8_t version, encodings[3];
	int32_t frames_offset, count, code_offset, entry_offset;
};

/* Returns the size of the blob code.lines, and writes it unless `out` is NULL. */
static size_t put_lines(uint8_t *out, const struct preprof_code *code)
{
	struct pp_bytes file = { "", 0 };
	uint64_t least_offset = 0;
	size_t size = 0;

	for (size_t i = 0; code->lines && i < code->line_count; i++) {
		const struct preprof_line *row = &code->lines[i];
		uint8_t numbers[MAX_ROW_NUMBERS_SIZE];

		if (row->file && row->file != file.data)
			file = pp_api_text(row->file);
		if (row->offset < least_offset || row->offset >= code->size)
			continue;
		size_t numbers_size =
			pp_put_uleb(pp_put_uleb(numbers, row->offset), row->line) - numbers;

		if (size + numbers_size + file.size + 1 > MAX_PART_SIZE)
			break;
		if (out) {
			__builtin_memcpy(out + size, numbers, numbers_size);
			__builtin_memcpy(out + size + numbers_size, file.data, file.size);
			out[size + numbers_size + file.size] = 0;
		}
		size += numbers_size + file.size + 1;
		least_offset = row->offset;
	}
	return size;
}

static size_t unwinding_bound(const struct preprof_code *code)
{
	if (!code->eh_frame || code->eh_frame_size == 0 || code->eh_frame_size > MAX_PART_SIZE)
		return 0;
	return sizeof(struct unwinding_header) + code->eh_frame_size + TERMINATOR_SIZE +
	       sizeof(struct frame_index);
}

/*
 * Write code.unwinding. perf takes the table to lie after the code, aligned to 8, and its index
 * after that. Returns the size, or 0 if the table describes no function.
 */
static size_t put_unwinding(uint8_t *out, const struct preprof_code *code)
{
	uint8_t *frames = out + sizeof(struct unwinding_header);
	int32_t frames_size = code->eh_frame_size + TERMINATOR_SIZE;
	uint64_t avma = (uintptr_t)code->address, padded_size = (code->size + 7) & -UINT64_C(8);
	struct pp_view view = { frames, avma + padded_size, frames_size };
	struct pp_cursor cursor = pp_cursor_over(frames, frames_size);
	struct pp_fde entry;

	__builtin_memcpy(frames, code->eh_frame, code->eh_frame_size);
	__builtin_memset(frames + code->eh_frame_size, 0, TERMINATOR_SIZE);
	if (pp_eh_frame_scan(&view, avma, avma, &entry) != PP_FDE_FOUND)
		return 0;
	pp_cursor_take(&cursor, pp_cursor_u32(&cursor));
	int32_t entry_offset = frames_size - cursor.left, start_offset = entry_offset + 8;
	uint64_t start = entry.pointer_encoding == 0 ? avma : -(padded_size + start_offset);
	size_t start_size = entry.pointer_encoding == RELATIVE_32 ? 4
			    : entry.pointer_encoding == 0	  ? 8
								  : 0;

	if (cursor.left >= 8 + start_size)
		__builtin_memcpy(frames + start_offset, &start, start_size);

	struct frame_index index = {
		.version = 1,
		.encodings = { RELATIVE_32, 0x03 /* udata4 */, 0x3b /* datarel, sdata4 */ },
		.frames_offset = -(frames_size + 4),
		.count = 1,
		.code_offset = -(int32_t)(padded_size + frames_size),
		.entry_offset = entry_offset - frames_size,
	};
	struct unwinding_header header = { frames_size + sizeof(index), sizeof(index), 0 };

	// What perf maps hides any code that lies there.
	if (padded_size - code->size + header.size <= code->gap_size)
		header.mapped_size = header.size;
	__builtin_memcpy(out, &header, sizeof(header));
	__builtin_memcpy(frames + frames_size, &index, sizeof(index));
	return sizeof(header) + header.size;
}

void pp_api_code_load(const struct preprof_code *given, size_t size)
{
	struct preprof_code code;

	if (!pp_is_active() || !pp_api_take(&code, sizeof(code), given, size) || !code.address ||
	    (uintptr_t)code.address + code.size <= (uintptr_t)code.address)
		return;
	struct pp_record record = {
		.type = PP_RECORD_CODE_LOAD,
		.code = { .avma = (uintptr_t)code.address,
			  .size = code.size,
			  .runtime = PP_RUNTIME_API,
			  .flags = code.flags & PREPROF_CODE_STUB ? PP_CODE_IS_STUB : 0,
			  .name = pp_api_text(code.name),
			  .bytes = { code.bytes ? code.bytes : code.address,
				     code.size <= MAX_PART_SIZE ? code.size : 0 } },
	};
	uint8_t nearby[1024];
	size_t lines_size = put_lines(NULL, &code), room_size = lines_size + unwinding_bound(&code);
	uint8_t *room = room_size <= sizeof(nearby) ? nearby : pp_map(room_size);

	if (room)
		record.code.lines = (struct pp_bytes){ room, put_lines(room, &code) };
	if (room && room_size > lines_size)
		record.code.unwinding =
			(struct pp_bytes){ room + lines_size,
					   put_unwinding(room + lines_size, &code) };
	pp_code_describe(&record);
	if (room && room != nearby)
		pp_unmap(room, room_size);
}

void pp_api_code_move(const void *from, const void *to)
{
	if (to)
		pp_code_describe(&(struct pp_record){
			.type = PP_RECORD_CODE_MOVE,
			.code = { .avma = (uintptr_t)from, .new_avma = (uintptr_t)to },
		});
}

void pp_api_code_unload(const void *address)
{
	pp_code_describe(&(struct pp_record){ .type = PP_RECORD_CODE_UNLOAD,
					      .code.avma = (uintptr_t)address });
}
