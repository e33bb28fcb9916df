#include "tests/unit/support/made_process.h"

#include <elf.h>
#include <glib.h>
#include <string.h>
#include <sys/mman.h>

/* What a CIE has after its augmentation string, and a byte that makes traps. */
#ifdef __x86_64__
#define CIE_END "\1\x78\x10\1\x1b\x0c\7\x08\x90\1"
enum { TRAP = 0xcc };
#else
#define CIE_END "\4\x78\x1e\1\x1b\x0c\x1f\0\0\0"
enum { TRAP = 0 };
#endif

/* No machine has larger pages. */
enum { PAGE_BYTES = 0x10000, HDR_BYTES = 12, ROW_BYTES = 8 };

static uint8_t *code_of(const struct pp_made_process *process)
{
	return process->image + (PP_MADE_CODE - PP_MADE_OBJECT);
}

static bool find_object(void *context, uint64_t avma, struct pp_object *object_ret)
{
	const struct pp_made_process *process = context;

	*object_ret = (struct pp_object){
		.image = { process->image, PP_MADE_OBJECT, PP_MADE_OBJECT_BYTES },
		.eh_frame_hdr_avma = PP_MADE_OBJECT + PP_MADE_OBJECT_BYTES - process->tables_size,
		.is_permanent = process->is_permanent
	};
	return process->tables && avma - PP_MADE_OBJECT < PP_MADE_OBJECT_BYTES;
}

static bool view(void *context, uint64_t avma, struct pp_view *view_ret)
{
	const struct pp_made_process *process = context;

	*view_ret = (struct pp_view){ code_of(process), PP_MADE_JIT, process->code_size };
	return avma - PP_MADE_JIT <= process->code_size - sizeof(uint64_t);
}

/* Zeroed memory for the object, between pages that fault. It is mapped once. */
static uint8_t *clear_image(uint8_t *image)
{
	if (!image) {
		uint8_t *area = mmap(NULL, PP_MADE_OBJECT_BYTES + 2 * PAGE_BYTES, PROT_NONE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		g_assert_true(area != MAP_FAILED);
		image = area + PAGE_BYTES;
	}
	mprotect(image, PP_MADE_OBJECT_BYTES, PROT_READ | PROT_WRITE);
	return memset(image, 0, PP_MADE_OBJECT_BYTES);
}

static void put_u32(GByteArray *bytes, uint32_t value)
{
	g_byte_array_append(bytes, (const guint8 *)&value, sizeof(value));
}

/* A CIE and an FDE, as compilers write them but for the address. Returns the FDE's offset. */
static uint32_t put_entries(GByteArray *frames, const struct pp_made_function *function)
{
	static const char plain[] = "\0\0\0\0\1zR\0" CIE_END "\0";
	static const char signal[] = "\0\0\0\0\1zRS\0" CIE_END;
	uint32_t cie = frames->len, size = sizeof(plain);

	put_u32(frames, size);
	g_byte_array_append(frames, (const guint8 *)(function->is_signal_frame ? signal : plain),
			    size);
	uint32_t fde = frames->len;

	put_u32(frames, 13 + function->cfi.size);
	put_u32(frames, frames->len - cie);
	put_u32(frames, 0);
	put_u32(frames, PP_MADE_FUNCTION_BYTES);
	g_byte_array_append(frames, (const guint8 *)"", 1);
	g_byte_array_append(frames, function->cfi.data, function->cfi.size);
	return fde;
}

static void put_tables(struct pp_made_process *process, const struct pp_made_function *functions,
		       unsigned count)
{
	g_autoptr(GByteArray) frames = g_byte_array_new();
	g_autoptr(GByteArray) hdr = g_byte_array_new();
	uint32_t starts[PP_MADE_MAX_FUNCTIONS], offsets[PP_MADE_MAX_FUNCTIONS], rows = 0;

	for (unsigned n = 0; n < count; n++) {
		if (functions[n].cfi.data) {
			starts[rows] = PP_MADE_CODE + n * PP_MADE_FUNCTION_BYTES;
			offsets[rows] = put_entries(frames, &functions[n]);
			rows++;
		}
	}
	uint32_t hdr_size = HDR_BYTES + rows * ROW_BYTES;
	uint64_t hdr_avma = PP_MADE_OBJECT + PP_MADE_OBJECT_BYTES - frames->len - hdr_size;

	put_u32(hdr, 0x3b030301); /* version 1; udata4, udata4, datarel sdata4 */
	put_u32(hdr, hdr_avma + hdr_size);
	put_u32(hdr, rows);
	for (unsigned row = 0; row < rows; row++) {
		uint32_t field = offsets[row] + 8;
		uint32_t distance = starts[row] - (hdr_avma + hdr_size + field);

		memcpy(frames->data + field, &distance, sizeof(distance));
		put_u32(hdr, starts[row] - hdr_avma);
		put_u32(hdr, hdr_size + offsets[row]);
	}
	g_byte_array_append(hdr, frames->data, frames->len);
	process->tables = memcpy(process->image + (hdr_avma - PP_MADE_OBJECT), hdr->data, hdr->len);
	process->tables_size = hdr->len;
}

void pp_made_load(struct pp_made_process *process, const struct pp_made_function *functions,
		  unsigned count, enum pp_unwind_method method)
{
	const size_t stack_size = PP_MADE_STACK_WORDS * sizeof(uint64_t);
	const struct {
		Elf64_Ehdr elf;
		Elf64_Phdr load;
	} headers = {
		{ .e_ident = ELFMAG "\2" /* ELFCLASS64 */,
		  .e_phoff = sizeof(Elf64_Ehdr),
		  .e_phnum = 1 },
		{ .p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_filesz = PP_MADE_OBJECT_BYTES },
	};

	process->image = memcpy(clear_image(process->image), &headers, sizeof(headers));
	process->stack = memset(process->stack ?: g_malloc(stack_size), 0, stack_size);
	process->code_size = count * (size_t)PP_MADE_FUNCTION_BYTES;
	process->is_permanent = false;
	process->target = (struct pp_target){
		.find_object = find_object,
		.view = view,
		.context = process,
		.stack = { (void *)process->stack, PP_MADE_STACK, stack_size },
		.generation = process->target.generation + 1,
		.method = method,
	};
	memset(code_of(process), TRAP, process->code_size);
	for (uint64_t n = 0; n < PP_MADE_MAX_FUNCTIONS; n++) {
		pp_jit_ranges_remove(&process->unwinder.jit,
				     PP_MADE_JIT + n * PP_MADE_FUNCTION_BYTES);
		if (n < count && functions[n].code.size > 0)
			memcpy(code_of(process) + n * PP_MADE_FUNCTION_BYTES,
			       functions[n].code.data, functions[n].code.size);
	}
	put_tables(process, functions, count);
}

static void *allocate(size_t size)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void pp_made_register(struct pp_made_process *process, unsigned n, struct pp_bytes unwinding)
{
	pp_jit_ranges_add(&process->unwinder.jit, PP_MADE_JIT + n * PP_MADE_FUNCTION_BYTES,
			  PP_MADE_FUNCTION_BYTES, unwinding, allocate);
}

void pp_made_unwind(struct pp_made_process *process, const struct pp_regs *regs,
		    struct pp_walk *walk)
{
	pp_unwind(&process->unwinder, &process->target, regs, walk);
}
