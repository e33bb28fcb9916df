#include "preload/host/heap/entry_points.h"

#include <string.h>

#include "preload/host/libc/imports.h"

#define PP_WORDS uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f
#define PP_PASSED a, b, c, d, e, f
#include "preload/host/heap/wrapper.h"

static pp_heap_fn *real_of(struct pp_real_function *function)
{
	return function->address;
}

static uint64_t word_at(uint64_t place)
{
	return place ? *(const uint64_t *)place : 0;
}

static uint64_t text_size(uint64_t text, size_t most)
{
	return text ? strnlen((const char *)text, most) + 1 : 0;
}

#define DECLARE(name)                                                                              \
	static pp_heap_fn wrap_##name;                                                             \
	static struct pp_real_function real_##name = { #name, .ours = wrap_##name }

#define PP_ALLOCATING(name, old, size, block)                                                      \
	DECLARE(name);                                                                             \
	PP_WRAP_ALLOCATING(static, name, old, size, block)
#define PP_FREEING(name)                                                                           \
	DECLARE(name);                                                                             \
	PP_WRAP_FREEING(static, name)
#include "preload/host/heap/entry_points.def"
#undef PP_ALLOCATING
#undef PP_FREEING

typedef bool mi_visitor(const void *heap, const void *area, void *block, size_t size,
			void *context);
static bool (*mi_heap_visit_blocks)(uint64_t heap, bool visits_blocks, mi_visitor *visit,
				    void *context);

/* An aligned block begins somewhere inside the one that mimalloc knows. */
static bool note_destroyed(const void *heap, const void *area, void *block, size_t size,
			   void *context)
{
	(void)heap, (void)area, (void)context;
	if (block)
		pp_heap_note_frees((uintptr_t)block, size);
	return true;
}

DECLARE(mi_heap_destroy);

/* It frees all of that heap's blocks at once. */
static uint64_t wrap_mi_heap_destroy(PP_WORDS)
{
	if (a && mi_heap_visit_blocks)
		mi_heap_visit_blocks(a, true, note_destroyed, NULL);
	return real_of(&real_mi_heap_destroy)(PP_PASSED);
}

static struct pp_real_function *const functions[] = {
#define PP_ALLOCATING(name, old, size, block) &real_##name,
#define PP_FREEING(name) &real_##name,
#include "preload/host/heap/entry_points.def"
	&real_mi_heap_destroy,
};

static bool is_excluded[PP_COUNT_OF(functions)];
static struct pp_extent allocator_extent;

void pp_entry_points_exclude(const struct pp_elf *earlier)
{
	for (size_t i = 0; i < PP_COUNT_OF(functions); i++)
		is_excluded[i] |= pp_elf_export(earlier, functions[i]->name) != 0;
}

static bool is_in_allocator(uint64_t avma)
{
	return avma - allocator_extent.avma < allocator_extent.size;
}

static const struct pp_real_function *wrapped(const char *name)
{
	for (size_t i = 0; i < PP_COUNT_OF(functions); i++) {
		if (functions[i]->address && strcmp(functions[i]->name, name) == 0)
			return functions[i];
	}
	return NULL;
}

/* Whether it is one of the functions of malloc.c. */
static bool is_interposed(const char *name)
{
	static const char *const names[] = { "malloc",	       "calloc",	"realloc",
					     "free",	       "aligned_alloc", "memalign",
					     "posix_memalign", "valloc",	"pvalloc" };

	for (size_t i = 0; i < PP_COUNT_OF(names); i++) {
		if (strcmp(names[i], name) == 0)
			return true;
	}
	return false;
}

static void *choose_target(const char *name, uint64_t slot_avma, void *target)
{
	bool is_own_slot = is_in_allocator(slot_avma);

	if (!is_own_slot && !is_in_allocator((uintptr_t)target))
		return target;
	const struct pp_real_function *function = wrapped(name);

	if (!is_own_slot)
		return function && function->address == target ? function->ours : target;
	if (function)
		return function->address;
	return is_interposed(name) ? pp_real_address_named(name) : target;
}

void pp_entry_points_wrap(const struct pp_elf *allocator)
{
	allocator_extent = pp_elf_extent(allocator);
	mi_heap_visit_blocks = (void *)pp_elf_export(allocator, "mi_heap_visit_blocks");
	for (size_t i = 0; i < PP_COUNT_OF(functions); i++) {
		struct pp_real_function *function = functions[i];

		function->address =
			is_excluded[i] ? NULL : (void *)pp_elf_export(allocator, function->name);
		if (function->address &&
		    !pp_exports_replace(allocator, function->name, function->ours))
			function->address = NULL;
	}
	pp_imports_choose(choose_target);
}
