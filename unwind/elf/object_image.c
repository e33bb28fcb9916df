#include "unwind/elf/object_image.h"

#include <elf.h>

#include "unwind/elf/file_tables.h"
#include "unwind/elf/loaded_elf.h"

/*
 * A target that has the image's first page at hand, so that headers cost no callback. Tools such
 * as patchelf move the program headers further on, and then the real target's `view` is asked.
 * So a reader of this one starts from the cached view of `memory`, and hands its own back.
 */
static struct pp_target with_first_page(const struct pp_memory *memory, struct pp_view image)
{
	if (image.size > PP_LEAST_PAGE_BYTES)
		image.size = PP_LEAST_PAGE_BYTES;
	return (struct pp_target){ .view = memory->target->view,
				   .context = memory->target->context,
				   .stack = image };
}

static struct pp_extent segment_by_image(struct pp_memory *memory, struct pp_view image,
					 uint64_t avma, uint32_t flags)
{
	const struct pp_target target = with_first_page(memory, image);
	struct pp_memory headers = { &target, memory->view };
	struct pp_extent segment = { 0 };
	struct pp_elf elf;

	if (pp_elf_open(&headers, image.base_avma, &elf))
		segment = pp_elf_segment(&elf, avma, flags);
	memory->view = headers.view;
	return segment;
}

static struct pp_extent segment_by_file(const struct pp_file_tables *tables, uint64_t avma,
					uint32_t flags)
{
	const struct pp_target target = { .stack = { tables->headers.data, 0,
						     tables->headers.size } };
	struct pp_memory headers = { .target = &target };
	struct pp_elf elf =
		pp_elf_from_headers(&headers, tables->head.bias, 0, tables->head.header_count);

	return pp_elf_segment(&elf, avma, flags);
}

PP_RARE struct pp_view pp_object_segment(struct pp_memory *memory, const struct pp_object *object,
					 uint64_t avma, uint32_t flags)
{
	struct pp_extent segment = segment_by_image(memory, object->image, avma, flags | PF_R);

	if (segment.size == 0 && object->file_tables.size > 0) {
		struct pp_file_tables tables = pp_file_tables_split(object->file_tables);

		segment = segment_by_file(&tables, avma, flags | PF_R);
	}
	struct pp_cursor rest = pp_view_cursor(&object->image, segment.avma);

	if (segment.size == 0 || segment.size > rest.left)
		return (struct pp_view){ 0 };
	return (struct pp_view){ rest.at, segment.avma, segment.size };
}

PP_RARE uint64_t pp_object_entry(struct pp_memory *memory, const struct pp_object *object)
{
	const struct pp_target target = with_first_page(memory, object->image);
	struct pp_memory headers = { &target, memory->view };
	struct pp_elf elf;
	bool is_open = pp_elf_open(&headers, object->image.base_avma, &elf);

	memory->view = headers.view;
	return is_open ? elf.entry_avma : pp_file_tables_split(object->file_tables).head.entry_avma;
}

PP_RARE bool pp_object_headers(struct pp_memory *memory, const struct pp_object *object,
			       struct pp_bytes *headers_ret, uint64_t *bias_ret)
{
	const struct pp_target target = with_first_page(memory, object->image);
	struct pp_memory headers = { &target, memory->view };
	struct pp_elf elf;
	bool is_open = pp_elf_open(&headers, object->image.base_avma, &elf);

	memory->view = headers.view;
	if (!is_open) {
		struct pp_file_tables tables = pp_file_tables_split(object->file_tables);

		*headers_ret = tables.headers;
		*bias_ret = tables.head.bias;
		return headers_ret->size > 0;
	}
	struct pp_view segment = pp_object_segment(memory, object, elf.headers_avma, 0);
	struct pp_cursor in = pp_view_cursor(&segment, elf.headers_avma);

	*headers_ret = pp_cursor_take(&in, elf.header_count * sizeof(Elf64_Phdr));
	*bias_ret = elf.bias;
	return !in.failed;
}
