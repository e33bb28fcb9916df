#include "unwind/elf/object_image.h"

#include <elf.h>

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

PP_RARE struct pp_view pp_object_segment(struct pp_memory *memory, const struct pp_object *object,
					 uint64_t avma, uint32_t flags)
{
	const struct pp_target target = with_first_page(memory, object->image);
	struct pp_memory headers = { &target, memory->view };
	struct pp_extent segment = { 0 };
	struct pp_elf elf;

	if (pp_elf_open(&headers, object->image.base_avma, &elf))
		segment = pp_elf_segment(&elf, avma, flags | PF_R);
	memory->view = headers.view;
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
	return is_open ? elf.entry_avma : 0;
}
