/*
 * .debug_frame differs from .eh_frame in three fields. Those are rewritten in our copy, so that one
 * index and one reader serve both.
 */
#include "unwind/file/table_loader.h"

#include "unwind/dwarf/eh_frame.h"
#include "unwind/elf/file_tables.h"
#include "unwind/elf/loaded_elf.h"

/* Offsets in the index have 32 bits. */
enum { MAX_SECTION_BYTES = 1 << 29 };

/* In place of a length, this says that one of 64 bits follows. */
#define LONG_ENTRY UINT32_MAX

/* Whether .eh_frame_hdr has its table. The linker leaves that out if it meets a bad entry. */
static bool has_index(const struct pp_object_file *file)
{
	uint8_t start[4]; /* the version and three encodings, of which the last is the table's */
	Elf64_Phdr segment;
	unsigned next = 0;

	return pp_object_file_segment(file, PT_GNU_EH_FRAME, &next, &segment) &&
	       pp_object_file_read(file, segment.p_offset, start, sizeof(start)) &&
	       start[3] == (PP_EH_PE_DATAREL | PP_EH_PE_SDATA4);
}

static bool are_headers_loaded(const struct pp_object_file *file)
{
	uint64_t end = file->header.e_phoff + file->header.e_phnum * sizeof(Elf64_Phdr);
	Elf64_Phdr first;
	unsigned next = 0;

	return pp_object_file_segment(file, PT_LOAD, &next, &first) &&
	       first.p_offset < PP_LEAST_PAGE_BYTES &&
	       (end <= PP_LEAST_PAGE_BYTES || end <= first.p_offset + first.p_filesz);
}

/* How many CIEs and FDEs there are. A section that runs past the end of the file is emptied. */
static uint32_t count_entries(const struct pp_object_file *file, Elf64_Shdr *section)
{
	uint32_t count = 0;
	uint8_t start[12];

	if (section->sh_size > MAX_SECTION_BYTES ||
	    !pp_object_file_read(file, section->sh_offset + section->sh_size - 1, start, 1))
		section->sh_size = 0;
	for (uint64_t at = 0;
	     at + sizeof(start) <= section->sh_size &&
	     pp_object_file_read(file, section->sh_offset + at, start, sizeof(start));) {
		struct pp_cursor in = pp_cursor_over(start, sizeof(start));
		uint64_t length = pp_cursor_u32(&in);

		length = length == LONG_ENTRY ? pp_cursor_u64(&in) : length;
		if (length > section->sh_size)
			break;
		count += length > 0;
		at += sizeof(start) - in.left + length;
	}
	return count;
}

struct pp_table_plan pp_table_plan_make(const struct pp_object_file *file)
{
	struct pp_table_plan plan = { .debug_frame = pp_object_file_section(file, ".debug_frame") };

	plan.is_compressed = plan.debug_frame.sh_flags & SHF_COMPRESSED;
	if (plan.is_compressed)
		plan.debug_frame.sh_size = 0;
	if (!has_index(file))
		plan.eh_frame = pp_object_file_section(file, ".eh_frame");
	plan.row_count =
		count_entries(file, &plan.eh_frame) + count_entries(file, &plan.debug_frame);
	plan.frames_size = (plan.eh_frame.sh_size + plan.debug_frame.sh_size + 7) / 8 * 8;
	if (plan.row_count > 0 || !are_headers_loaded(file))
		plan.size = sizeof(struct pp_file_tables_head) +
			    file->header.e_phnum * sizeof(Elf64_Phdr) + plan.frames_size +
			    plan.row_count * sizeof(struct pp_file_tables_row);
	return plan;
}

struct index_builder {
	struct pp_elf elf; /* the block's own headers */
	uint8_t *bytes;	   /* of `frames`, to be written */
	struct pp_view frames;
	struct pp_file_tables_row *rows;
	uint32_t count, capacity;
};

/* Linkers leave the FDE of a function that they discarded, with an address of 0 or of no code. */
static void add_row(struct index_builder *builder, size_t fde_offset)
{
	uint64_t base_avma = builder->frames.base_avma;
	struct pp_fde fde;

	if (builder->count == builder->capacity ||
	    !pp_fde_read(&builder->frames, base_avma + fde_offset, &fde))
		return;
	int64_t start = (int64_t)(fde.start_avma - base_avma);

	if (start == (int32_t)start && fde.end_avma > fde.start_avma &&
	    fde.start_avma != builder->elf.bias &&
	    pp_elf_segment(&builder->elf, fde.start_avma, PF_X).size > 0)
		builder->rows[builder->count++] =
			(struct pp_file_tables_row){ (int32_t)start, (int32_t)fde_offset };
}

static void put_u32(uint8_t *at, uint32_t value)
{
	__builtin_memcpy(at, &value, sizeof(value));
}

/*
 * In .debug_frame a CIE's id is all ones, an FDE gives its CIE's offset in the section, and its
 * address is not relocated. With a 64-bit length those ids have 64 bits too: such an entry is made
 * a short one that starts 12 bytes later. Returns the offset of the entry that results.
 */
static size_t convert_entry(struct index_builder *builder, size_t section, struct pp_cursor body,
			    bool is_long)
{
	enum { SHORTENED_BYTES = 12 };
	uint64_t id = is_long ? pp_cursor_u64(&body) : pp_cursor_u32(&body);
	size_t id_offset = body.at - builder->bytes - sizeof(uint32_t);
	uint8_t *id_field = builder->bytes + id_offset;
	size_t cie_offset = section + id + (is_long ? SHORTENED_BYTES : 0);

	put_u32(id_field - sizeof(uint32_t), sizeof(uint32_t) + body.left);
	if (id == (is_long ? UINT64_MAX : UINT32_MAX) || body.left < sizeof(uint64_t)) {
		put_u32(id_field, 0);
	} else {
		uint64_t start_avma = builder->elf.bias + pp_cursor_u64(&body);

		put_u32(id_field, id_offset - cie_offset);
		__builtin_memcpy(id_field + sizeof(uint32_t), &start_avma, sizeof(start_avma));
	}
	return id_offset - sizeof(uint32_t);
}

static void index_section(struct index_builder *builder, size_t section, size_t size,
			  bool is_debug_frame)
{
	struct pp_cursor in = pp_cursor_over(builder->bytes + section, size);

	while (in.left > 0) {
		size_t offset = in.at - builder->bytes;
		uint64_t length = pp_cursor_u32(&in);
		bool is_long = length == LONG_ENTRY;
		struct pp_cursor body = pp_cursor_split(&in, is_long ? pp_cursor_u64(&in) : length);

		if (body.left < sizeof(uint64_t))
			continue;
		add_row(builder,
			is_debug_frame ? convert_entry(builder, section, body, is_long) : offset);
	}
}

static void sift_down(struct pp_file_tables_row *rows, uint32_t at, uint32_t count)
{
	struct pp_file_tables_row sinking = rows[at];

	for (uint32_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && rows[child + 1].start > rows[child].start;
		if (rows[child].start <= sinking.start)
			break;
		rows[at] = rows[child];
	}
	rows[at] = sinking;
}

/* Heapsort, which needs no memory. */
static void sort_rows(struct pp_file_tables_row *rows, uint32_t count)
{
	for (uint32_t i = count / 2; i-- > 0;)
		sift_down(rows, i, count);
	while (count-- > 1) {
		struct pp_file_tables_row greatest = rows[0];

		rows[0] = rows[count];
		rows[count] = greatest;
		sift_down(rows, 0, count);
	}
}

bool pp_table_plan_load(const struct pp_table_plan *plan, const struct pp_object_file *file,
			uint64_t bias, void *block)
{
	const Elf64_Shdr *eh_frame = &plan->eh_frame, *debug_frame = &plan->debug_frame;
	struct pp_file_tables_head *head = block;
	uint8_t *headers = (uint8_t *)(head + 1);
	size_t headers_size = file->header.e_phnum * sizeof(Elf64_Phdr);
	uint8_t *frames = headers + headers_size;

	if (!pp_object_file_read(file, file->header.e_phoff, headers, headers_size) ||
	    !pp_object_file_read(file, eh_frame->sh_offset, frames, eh_frame->sh_size) ||
	    !pp_object_file_read(file, debug_frame->sh_offset, frames + eh_frame->sh_size,
				 debug_frame->sh_size))
		return false;

	const struct pp_target copy = { .stack = { headers, 0, headers_size } };
	struct pp_memory memory = { .target = &copy };
	struct index_builder builder = {
		.elf = pp_elf_from_headers(&memory, bias, 0, file->header.e_phnum),
		.bytes = frames,
		.frames = { frames, bias + eh_frame->sh_addr,
			    eh_frame->sh_size + debug_frame->sh_size },
		.rows = (struct pp_file_tables_row *)(frames + plan->frames_size),
		.capacity = plan->row_count,
	};

	if (eh_frame->sh_size == 0)
		builder.frames.base_avma = pp_elf_extent(&builder.elf).avma;
	index_section(&builder, 0, eh_frame->sh_size, false);
	index_section(&builder, eh_frame->sh_size, debug_frame->sh_size, true);
	sort_rows(builder.rows, builder.count);
	*head = (struct pp_file_tables_head){
		.bias = bias,
		.entry_avma = file->header.e_entry ? bias + file->header.e_entry : 0,
		.frames_avma = builder.frames.base_avma,
		.header_count = file->header.e_phnum,
		.frames_size = plan->frames_size,
		.row_count = builder.count,
	};
	return true;
}
