/* The checks on arbitrary input that the seeded tests and the fuzz targets share. */
#include <elf.h>
#include <glib.h>
#include <string.h>

#include "tests/unit/support/made_process.h"
#include "unwind/elf/loaded_elf.h"

enum { FUNCTIONS = 4, WALKS = 6 };

/* Most words point at code or into the stack, or no walk would get far. */
static uint64_t take_word(struct pp_cursor *input)
{
	uint8_t kind = pp_cursor_u8(input), offset = pp_cursor_u8(input);

	switch (kind % 8) {
	case 0:
		return (uint64_t)(int8_t)offset << (kind / 8 * 2);
	case 1:
	case 2:
		return PP_MADE_STACK + (offset & ~7);
	case 3:
		return PP_MADE_JIT + offset;
	case 4:
		return PP_MADE_CODE + offset;
	default: /* after the call that follows a short prologue */
		return PP_MADE_CODE + offset / PP_MADE_FUNCTION_BYTES * PP_MADE_FUNCTION_BYTES +
		       (PP_HAS_LINK_REGISTER ? 12 : 6);
	}
}

static void take_process(struct pp_cursor *input, struct pp_made_process *process)
{
	struct pp_made_function functions[FUNCTIONS];
	enum pp_unwind_method method = pp_cursor_u8(input) % 3;
	uint8_t registered = pp_cursor_u8(input);

	for (unsigned n = 0; n < FUNCTIONS; n++) {
		uint8_t shape = pp_cursor_u8(input);

		functions[n].code =
			pp_cursor_take(input, pp_cursor_u8(input) % PP_MADE_FUNCTION_BYTES);
		functions[n].cfi =
			shape & 0x80 ? (struct pp_bytes){ 0 } : pp_cursor_take(input, shape & 0x3f);
		functions[n].is_signal_frame = shape & 0x40;
	}
	pp_made_load(process, functions, FUNCTIONS, method);
	for (unsigned damage = pp_cursor_u8(input) % 4; damage > 0; damage--) {
		size_t offset = pp_cursor_u16(input) % process->tables_size;

		process->tables[offset] = pp_cursor_u8(input);
	}
	for (unsigned n = 0; n < FUNCTIONS; n++) {
		uint64_t record[16] = { sizeof(record) - 3 * sizeof(uint64_t) };
		size_t size = MIN(process->tables_size, record[0]);
		size_t skipped = registered >> (FUNCTIONS + n) & 1 ? pp_cursor_u8(input) : SIZE_MAX;

		if (skipped < size)
			memcpy(record + 3, process->tables + skipped, size - skipped);
		if (registered >> n & 1)
			pp_made_register(process, n, (struct pp_bytes){ record, sizeof(record) });
	}
}

static void check_walk(struct pp_made_process *process, const struct pp_regs *regs,
		       struct pp_walk *walk, struct pp_walk *fresh)
{
	g_autofree uint64_t *before = g_memdup2(walk->frames, walk->depth * sizeof(*before));
	struct pp_target uncached = process->target;
	uint32_t depth_before = walk->depth;

	pp_made_unwind(process, regs, walk);
	g_assert_true(walk->depth >= 1 && walk->depth <= PP_UNWIND_MAX_FRAMES);
	g_assert_true(walk->stop < PP_STOP_UNSEEN);
	g_assert_true(walk->shared <= MIN(walk->depth, depth_before));
	g_assert_cmpmem(walk->frames, walk->shared * 8, before, walk->shared * 8);
	for (uint32_t i = 0; i < walk->depth; i++)
		g_assert_true(walk->frames[i] >> PP_FRAME_KIND_SHIFT == 0);

	*fresh = (struct pp_walk){ 0 };
	uncached.generation = 0;
	pp_unwind(&process->unwinder, &uncached, regs, fresh);
	/* A step without a table may go by words that a walk which reuses it does not check. */
	if (!walk->by_frame_pointer) {
		g_assert_cmpint(walk->stop, ==, fresh->stop);
		g_assert_cmpmem(walk->frames, walk->depth * 8, fresh->frames, fresh->depth * 8);
	}
}

uint32_t pp_made_walk_garbage(const uint8_t *data, size_t size)
{
	struct pp_cursor input = pp_cursor_over(data, size);
	static struct pp_made_process made;
	struct pp_made_process *process = &made;
	static struct pp_walk *walk, *fresh;
	struct pp_regs regs = { 0 };
	uint32_t deepest = 0;

	take_process(&input, process);
	if (!walk) {
		walk = g_malloc(pp_walk_size());
		fresh = g_malloc(pp_walk_size());
	}
	*walk = (struct pp_walk){ 0 };
	process->is_permanent = size % 2;
	pp_unwind_prepare(&process->unwinder, &process->target, PP_MADE_CODE);
	for (unsigned i = 0; i < PP_MADE_STACK_WORDS; i++)
		process->stack[i] = take_word(&input);
	for (unsigned i = 0; i < WALKS; i++) {
		uint8_t choice = pp_cursor_u8(&input);

		process->stack[choice % PP_MADE_STACK_WORDS] = take_word(&input);
		if (i == 0 || (choice & 0x80)) {
			uint64_t sp = choice & 0x40 ? take_word(&input) : PP_MADE_STACK;

			pp_regs_from_wait(&regs, sp,
					  take_word(&input) & -(uint64_t)PP_INSTRUCTION_ALIGNMENT);
			if (PP_HAS_LINK_REGISTER)
				regs.value[PP_REG_RETURN] = take_word(&input);
			regs.value[PP_REG_FP] = take_word(&input);
			regs.known |= choice & 0x20 ? 0 : PP_REGS_ALL;
		}
		check_walk(process, &regs, walk, fresh);
		deepest = MAX(deepest, walk->depth);
	}
	return deepest;
}

static void append_part(GByteArray *input, struct pp_bytes part)
{
	if (part.data)
		g_byte_array_append(input, part.data, part.size);
}

unsigned pp_made_walk_mutations(const struct pp_made_function *functions, unsigned count,
				unsigned seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	unsigned deep = 0;

	for (unsigned round = 0; round < 2000; round++) {
		g_autoptr(GByteArray) input = g_byte_array_new();

		g_byte_array_append(input, (guint8[]){ round, g_rand_int(random) }, 2);
		for (unsigned n = 0; n < 4; n++) {
			const struct pp_made_function *function =
				&functions[g_rand_int(random) % count];
			guint8 shape = !function->cfi.data << 7 | function->is_signal_frame << 6 |
				       function->cfi.size;

			g_byte_array_append(input, (guint8[]){ shape, function->code.size }, 2);
			append_part(input, function->code);
			append_part(input, function->cfi);
		}
		for (unsigned i = round % 4; i > 0; i--)
			input->data[g_rand_int(random) % input->len] = g_rand_int(random);
		while (input->len < 400)
			g_byte_array_append(input, (guint8[]){ g_rand_int(random) }, 1);
		deep += pp_made_walk_garbage(input->data, input->len) > 2;
	}
	return deep;
}

/* The views are small, so that most structures straddle two. */
static bool view_elf(void *context, uint64_t avma, struct pp_view *view_ret)
{
	enum { VIEW_BYTES = 40 };
	struct pp_cursor rest = pp_view_cursor(context, avma);

	*view_ret = (struct pp_view){ rest.at, avma, MIN(rest.left, VIEW_BYTES) };
	return rest.left >= sizeof(uint64_t);
}

static bool check_note(const struct pp_elf *elf, size_t size, const char *owner, uint32_t type)
{
	struct pp_extent body = pp_elf_note(elf, owner, type);
	uint64_t offset = body.avma - PP_MADE_OBJECT;

	if (body.size == 0)
		return false;
	g_assert_true(body.size <= PP_LEAST_PAGE_BYTES && offset < size &&
		      body.size <= size - offset);
	return true;
}

unsigned pp_made_read_elf_garbage(const uint8_t *data, size_t size)
{
	struct pp_view bytes = { data, PP_MADE_OBJECT, size };
	const struct pp_target target = { .view = view_elf, .context = &bytes };
	struct pp_memory memory = { .target = &target };
	struct pp_elf elf;
	unsigned found = pp_elf_open(&memory, PP_MADE_OBJECT, &elf);

	if (found)
		g_assert_cmpmem(data, SELFMAG, ELFMAG, SELFMAG);
	else
		elf = pp_elf_from_headers(&memory, PP_MADE_OBJECT, PP_MADE_OBJECT, UINT_MAX);
	struct pp_extent extent = pp_elf_extent(&elf);
	struct pp_extent segment = pp_elf_segment(&elf, PP_MADE_CODE, PF_R);

	g_assert_true(extent.avma + extent.size >= extent.avma);
	g_assert_true(segment.size == 0 || PP_MADE_CODE - segment.avma < segment.size);
	found += (extent.size > 0) + (segment.size > 0);
	found += check_note(&elf, size, "GNU", NT_GNU_BUILD_ID);
	found += check_note(&elf, size, "Go", 4);
	found += pp_elf_export(&elf, "first") != 0;
	found += pp_elf_export(&elf, "second") != 0;
	/* No object can export a name that is not among its bytes. */
	g_assert_true(pp_elf_export(&elf, "third") == 0 || memmem(data, size, "third", 6));
	return found;
}
