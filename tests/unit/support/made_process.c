#include "tests/unit/support/made_process.h"

#include <elf.h>
#include <glib.h>
#include <string.h>
#include <sys/mman.h>

#include "unwind/memory/range_map.h"

enum { OBJECT_BYTES = 0x4000, PAGE_BYTES = 0x1000, HDR_BYTES = 12, ROW_BYTES = 8 };

static struct pp_made_process process;

static bool find_object(void *context, uint64_t avma, struct pp_object *object_ret)
{
	(void)context;
	*object_ret = (struct pp_object){ PP_MADE_OBJECT, PP_MADE_OBJECT + OBJECT_BYTES,
					  (uint64_t)process.tables, process.is_permanent };
	return process.tables && avma - PP_MADE_OBJECT < OBJECT_BYTES;
}

static bool view(void *context, uint64_t avma, struct pp_view *view_ret)
{
	(void)context;
	*view_ret = (struct pp_view){ (const void *)PP_MADE_CODE, PP_MADE_JIT, process.code_size };
	return avma - PP_MADE_JIT <= process.code_size - sizeof(uint64_t);
}

/* Fresh memory at `avma`, between pages that fault. */
static void *map_guarded(uint64_t avma, size_t size)
{
	g_assert_true(mmap((void *)(avma - PAGE_BYTES), size + 2 * (size_t)PAGE_BYTES, PROT_NONE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
	mprotect((void *)avma, size, PROT_READ | PROT_WRITE);
	return (void *)avma;
}

static void put_u32(GByteArray *bytes, uint32_t value)
{
	g_byte_array_append(bytes, (const guint8 *)&value, sizeof(value));
}

/* A CIE and an FDE, as compilers write them but for the address. Returns the FDE's offset. */
static uint32_t put_entries(GByteArray *frames, const struct pp_made_function *function)
{
	static const char plain[] = "\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0";
	static const char signal[] = "\0\0\0\0\1zRS\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1";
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

static void put_tables(const struct pp_made_function *functions, unsigned count)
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
	uint64_t hdr_avma = PP_MADE_OBJECT + OBJECT_BYTES - frames->len - hdr_size;

	put_u32(hdr, 0x3b030301);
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
	process.tables = memcpy((void *)hdr_avma, hdr->data, hdr->len);
	process.tables_size = hdr->len;
}

struct pp_made_process *pp_made_process(const struct pp_made_function *functions, unsigned count,
					enum pp_unwind_method method)
{
	static uint64_t stack[PP_MADE_STACK_WORDS];
	static uint32_t generation;
	struct {
		Elf64_Ehdr elf;
		Elf64_Phdr load;
	} *headers = map_guarded(PP_MADE_OBJECT, OBJECT_BYTES);

	process = (struct pp_made_process){
		.target = { .find_object = find_object,
			    .view = view,
			    .stack = { (void *)stack, PP_MADE_STACK, sizeof(stack) },
			    .generation = ++generation,
			    .method = method },
		.stack = memset(stack, 0, sizeof(stack)),
		.code_size = count * (size_t)PP_MADE_FUNCTION_BYTES,
	};
	headers->elf =
		(Elf64_Ehdr){ .e_ident = ELFMAG, .e_phoff = sizeof(Elf64_Ehdr), .e_phnum = 1 };
	headers->load =
		(Elf64_Phdr){ .p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_filesz = OBJECT_BYTES };
	memset((void *)PP_MADE_CODE, 0xcc, process.code_size);
	for (uint64_t n = 0; n < PP_MADE_MAX_FUNCTIONS; n++) {
		pp_jit_code_remove(PP_MADE_JIT + n * PP_MADE_FUNCTION_BYTES);
		if (n < count && functions[n].code.size > 0)
			memcpy((void *)(PP_MADE_CODE + n * PP_MADE_FUNCTION_BYTES),
			       functions[n].code.data, functions[n].code.size);
	}
	put_tables(functions, count);
	return &process;
}

static void *allocate(size_t size)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void pp_made_register(unsigned n, struct pp_bytes unwinding)
{
	pp_jit_code_add(PP_MADE_JIT + n * PP_MADE_FUNCTION_BYTES, PP_MADE_FUNCTION_BYTES, unwinding,
			allocate);
}
