#include "tests/unit/support/made_go.h"

#include <elf.h>
#include <glib.h>
#include <string.h>

#include "format/go/inlining.h"
#include "tests/unit/support/made_process.h"

#define FRAME "\x55\x48\x89\xe5"	 /* push %rbp; mov %rsp,%rbp */
#define SWITCH "\x48\x8b\x62\x38"	 /* mov 56(%rdx),%rsp */
#define CALL(n) "\xe8" n "\0\0\0"	 /* 5 bytes */
#define CALL_POINTER "\xff\xd7"		 /* call *%rdi */
#define LEAVE "\x48\x83\xc4\x10\x5d\xc3" /* add $16,%rsp; pop %rbp; ret */

const struct pp_made_go_function pp_made_go_program[] = {
	{ "runtime.goexit", PP_BYTES("\x90\x90"), { { 0, 2 } }, false, NULL },
	/* The calls return to its bytes 13, 18, 23 and 34. */
	{ "main.serve",
	  PP_BYTES(FRAME "\x48\x83\xec\x10" CALL("\2") CALL("\3") CALL("\4")
			   LEAVE CALL("\5") "\x90"),
	  { { 0, 1 }, { 8, 7 }, { 24, 19 }, { 8, 1 }, { 0, 7 } },
	  false,
	  "main.parse[go.shape.int]" },
	{ "main.leaf", PP_BYTES("\x90\xc3"), { { 0, 2 } }, false, NULL },
	{ "runtime.systemstack",
	  PP_BYTES(FRAME SWITCH CALL_POINTER SWITCH "\x5d\xc3"),
	  { { 0, 1 }, { 8, 14 }, { 0, 1 } },
	  true,
	  NULL },
	{ "runtime.asmcgocall",
	  PP_BYTES(FRAME SWITCH "\x48\x83\xec\x10" CALL_POINTER SWITCH "\x5d\xc3"),
	  { { 0, 1 }, { 8, 18 }, { 0, 1 } },
	  true,
	  NULL },
	{ "runtime.morestack", PP_BYTES(SWITCH CALL("\6") "\x90"), { { 0, 10 } }, true, NULL },
	{ "runtime.newstack", PP_BYTES(CALL_POINTER "\x90"), { { 0, 3 } }, false, NULL },
	{ "runtime.mcall",
	  PP_BYTES(FRAME SWITCH CALL_POINTER "\x90"),
	  { { 0, 1 }, { 8, 10 } },
	  true,
	  NULL },
	{ "runtime.asyncPreempt", PP_BYTES("\x90\xc3"), { { 0, 2 } }, false, NULL },
	{ "runtime.sigreturn__sigaction", PP_BYTES("\x90\x0f\x05"), { { 0, 3 } }, false, NULL },
	{ "runtime.goschedImpl", PP_BYTES("\x90\xc3"), { { 0, 2 } }, false, NULL },
	{ "runtime.systemstack", PP_BYTES(SWITCH CALL_POINTER "\xc3"), { { 0, 7 } }, true, NULL },
	/* sub $24,%rsp; mov %rbp,16(%rsp); lea 16(%rsp),%rbp. The call returns to its byte 19. */
	{ "main.serveOld",
	  PP_BYTES("\x48\x83\xec\x18\x48\x89\x6c\x24\x10\x48\x8d\x6c\x24\x10" CALL("\13") "\x90"),
	  { { 0, 4 }, { 24, 16 } },
	  false,
	  NULL },
	{ "runtime.bgscavenge", PP_BYTES("\xc3"), { { 0, 1 } }, false, NULL },
	{ 0 },
};

/* The parts of the table, and the rest of the object. */
enum { INDEX = 0x60, OLD_INDEX = 16, RECORDS = 0x200, NAMES = 0x900, UNITS = 0xb80, FILES = 0xba0 };
enum { VALUES = 0xc00, INLINED = 0x1800, RELOCATIONS = 0x1c00, DYNAMIC = 0x2700, DATA = 0x2800 };

struct maker {
	uint8_t *bytes;
	struct pp_made_go_options options;
	GArray *relocations;
	unsigned names, values, records; /* the next free offsets in the table */
};

static void put(struct maker *maker, uint64_t svma, uint64_t value, size_t size)
{
	memcpy(maker->bytes + svma, &value, size);
}

static void put_pointer(struct maker *maker, uint64_t svma, uint64_t target)
{
	Elf64_Rela row = { svma, R_X86_64_RELATIVE, (int64_t)target };

	if (maker->options.is_from_lld)
		g_array_append_val(maker->relocations, row);
	else
		put(maker, svma, target + maker->options.bias, 8);
}

/* An offset in the table, as a record has it: from the start of its part, in all but one format. */
static uint32_t within(const struct maker *maker, unsigned part, unsigned offset)
{
	return offset - (maker->options.format == PP_GO_1_2 ? 0 : part);
}

static uint32_t add_name(struct maker *maker, const char *name)
{
	unsigned offset = maker->names;

	memcpy(maker->bytes + PP_MADE_GO_TABLE + offset, name, strlen(name));
	maker->names += strlen(name) + 1;
	return within(maker, NAMES, offset);
}

/* `runs` has pairs of a value and a count of bytes, and ends with a count of 0. */
static uint32_t add_values(struct maker *maker, const int *runs)
{
	uint8_t *table = maker->bytes + PP_MADE_GO_TABLE;
	unsigned offset = maker->values;

	for (int before = -1; runs[1]; before = runs[0], runs += 2) {
		int change = runs[0] - before;
		unsigned zigzag = change < 0 ? -2 * change - 1 : 2 * change;

		if (zigzag >= 0x80)
			table[maker->values++] = zigzag | 0x80;
		table[maker->values++] = zigzag >= 0x80 ? zigzag >> 7 : zigzag;
		table[maker->values++] = runs[1];
	}
	maker->values++;
	return within(maker, VALUES, offset);
}

static void add_code(struct maker *maker, unsigned n, struct pp_bytes code)
{
	uint8_t *start = maker->bytes + pp_made_go_svma(n, 0);

	memset(start, 0xcc, PP_MADE_GO_FUNCTION_BYTES);
	memcpy(start, code.data, code.size);
	for (unsigned at = 0; at + 5 <= code.size; at++) {
		if (start[at] != 0xe8)
			continue;
		put(maker, pp_made_go_svma(n, at + 1),
		    pp_made_go_svma(start[at + 1], 0) - pp_made_go_svma(n, at + 5), 4);
		at += 4;
	}
}

/* Returns the end of the record. `at` is its address after the fixed fields. */
static uint64_t add_inlined(struct maker *maker, unsigned n, const char *name, uint64_t at)
{
	enum pp_go_format format = maker->options.format;
	unsigned number = format == PP_GO_1_2 ? 4 : 3, place = 32 * n;
	uint64_t call = INLINED + place + (format == PP_GO_1_20 ? 4 : 12);

	put(maker, at - 1, number + 1, 1);
	put(maker, at + 8, add_values(maker, (int[]){ -1, 8, 0, 56, 0, 0 }), 4);
	put(maker, call, add_name(maker, name), 4);
	put(maker, call + 4, 4, 4);
	at += 12;
	if (format >= PP_GO_1_18) {
		put(maker, at + 4 * number, place, 4);
		return at + 4 * number + 4;
	}
	at = (at + 7) / 8 * 8 + 8 * number;
	put_pointer(maker, at, INLINED + place);
	return at + 8;
}

static void add_index_row(struct maker *maker, unsigned n)
{
	enum pp_go_format format = maker->options.format;
	unsigned size = format >= PP_GO_1_18 ? 4 : 8;
	uint64_t row = PP_MADE_GO_TABLE + (format == PP_GO_1_2 ? OLD_INDEX : INDEX) + 2 * size * n;

	if (format >= PP_GO_1_18)
		put(maker, row, n * PP_MADE_GO_FUNCTION_BYTES, size);
	else
		put_pointer(maker, row, pp_made_go_svma(n, 0));
	put(maker, row + size, within(maker, INDEX, maker->records), size);
}

static void add_function(struct maker *maker, unsigned n, const struct pp_made_go_function *made)
{
	enum pp_go_format format = maker->options.format;
	uint64_t at = PP_MADE_GO_TABLE + maker->records + (format >= PP_GO_1_18 ? 4 : 8);
	int sp[2 * G_N_ELEMENTS(made->sp)], line = 10 * (int)n;

	for (size_t i = 0; i < G_N_ELEMENTS(made->sp); i++) {
		sp[2 * i] = (int)made->sp[i].offset;
		sp[2 * i + 1] = made->sp[i].bytes;
	}
	add_code(maker, n, made->code);
	add_index_row(maker, n);
	put(maker, at, add_name(maker, made->name), 4);
	put(maker, at + 12, add_values(maker, sp), 4);
	put(maker, at + 16, add_values(maker, (int[]){ 1 + made->writes_sp, 64, 0, 0 }), 4);
	put(maker, at + 20, add_values(maker, (int[]){ line, 8, line + 1, 56, 0, 0 }), 4);
	put(maker, at + 24, made->inlined ? 3 : 0, 4);
	at += 32 + 4 * (format >= PP_GO_1_16) + 4 * (format >= PP_GO_1_20);
	put(maker, at - 3, format >= PP_GO_1_18 && made->writes_sp ? 2 : 0, 1);
	if (made->inlined)
		at = add_inlined(maker, n, made->inlined, at);
	maker->records = (at + 7) / 8 * 8 - PP_MADE_GO_TABLE;
}

static void add_header(struct maker *maker, unsigned count)
{
	static const uint32_t magics[] = { 0xfffffffb, 0xfffffffa, 0xfffffff0, 0xfffffff1 };
	static const unsigned parts[] = { NAMES, UNITS, FILES, VALUES, INDEX };
	static const char files[] = "shop.go\0asm.s";
	enum pp_go_format format = maker->options.format;

	put(maker, PP_MADE_GO_TABLE, magics[format] | UINT64_C(0x0801) << 48, 8);
	put(maker, PP_MADE_GO_TABLE + 8, count, 8);
	if (format == PP_GO_1_2)
		put(maker, PP_MADE_GO_TABLE + OLD_INDEX + 16 * count + 8, UNITS, 4);
	for (size_t i = 0; format != PP_GO_1_2 && i < G_N_ELEMENTS(parts); i++)
		put(maker, PP_MADE_GO_TABLE + (format == PP_GO_1_16 ? 24 : 32) + 8 * i, parts[i],
		    8);
	memcpy(maker->bytes + PP_MADE_GO_TABLE + FILES, files, sizeof(files));
	put(maker, PP_MADE_GO_TABLE + UNITS + 4, within(maker, FILES, FILES), 4);
	put(maker, PP_MADE_GO_TABLE + UNITS + 8, within(maker, FILES, FILES + sizeof("shop.go")),
	    4);
}

static void add_module(struct maker *maker, unsigned count)
{
	enum pp_go_format format = maker->options.format;
	unsigned first = format == PP_GO_1_2 ? 1 : 2, index = format == PP_GO_1_2 ? 4 : 17;
	unsigned base = maker->options.base_word ?: format == PP_GO_1_18 ? 38 : 40;

	put_pointer(maker, PP_MADE_GO_MODULE, PP_MADE_GO_TABLE);
	for (unsigned word = first; word <= (format == PP_GO_1_2 ? 7 : index); word += 3) {
		put(maker, PP_MADE_GO_MODULE + 8 * word, word == index ? count + 1 : 100, 8);
		put(maker, PP_MADE_GO_MODULE + 8 * word + 8, word == index ? count + 1 : 100, 8);
	}
	put_pointer(maker, PP_MADE_GO_MODULE + 8 * 22, PP_MADE_GO_CODE);
	/* Before `gofunc` come pointers to other things. */
	for (unsigned word = 36; word <= base; word++)
		put_pointer(maker, PP_MADE_GO_MODULE + 8 * word, word == base ? INLINED : 0x1a00);
}

static int by_address(const void *one, const void *other)
{
	return (int)(((const Elf64_Rela *)one)->r_offset - ((const Elf64_Rela *)other)->r_offset);
}

static struct pp_bytes add_elf_headers(struct maker *maker)
{
	const Elf64_Dyn dynamic[] = { { DT_RELA, { RELOCATIONS } },
				      { DT_RELACOUNT, { maker->relocations->len } } };
	const Elf64_Phdr segments[] = {
		{ PT_LOAD, PF_R | PF_X, 0, 0, 0, DATA, DATA, 8 },
		{ PT_LOAD, PF_R | PF_W, DATA, DATA, DATA, 0x800, 0x800, 8 },
		{ PT_DYNAMIC, PF_R, DYNAMIC, DYNAMIC, DYNAMIC, 48, 48, 8 },
	};
	const Elf64_Ehdr header = { .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, 1 },
				    .e_type = ET_DYN,
				    .e_machine = EM_X86_64,
				    .e_version = EV_CURRENT,
				    .e_phoff = sizeof(header),
				    .e_ehsize = sizeof(header),
				    .e_phentsize = sizeof(*segments),
				    .e_phnum = G_N_ELEMENTS(segments) };

	g_array_sort(maker->relocations, by_address);
	if (maker->relocations->len > 0)
		memcpy(maker->bytes + RELOCATIONS, maker->relocations->data,
		       maker->relocations->len * sizeof(Elf64_Rela));
	memcpy(maker->bytes + DYNAMIC, dynamic, sizeof(dynamic));
	memcpy(maker->bytes, &header, sizeof(header));
	memcpy(maker->bytes + sizeof(header), segments, sizeof(segments));
	return (struct pp_bytes){ maker->bytes + sizeof(header), sizeof(segments) };
}

struct pp_go_image pp_made_go_build(uint8_t *bytes, const struct pp_made_go_function *functions,
				    struct pp_made_go_options options)
{
	g_autoptr(GArray) relocations = g_array_new(FALSE, FALSE, sizeof(Elf64_Rela));
	struct maker maker = { bytes, options, relocations, NAMES, VALUES + 1, RECORDS };
	unsigned count = 0;

	memset(bytes, 0, PP_MADE_GO_BYTES);
	for (; functions[count].name; count++)
		add_function(&maker, count, &functions[count]);
	add_index_row(&maker, count);
	add_header(&maker, count);
	add_module(&maker, count);
	return (struct pp_go_image){ .bytes = { bytes, PP_MADE_GO_BYTES },
				     .headers = add_elf_headers(&maker),
				     .bias = options.bias };
}

static void check_text(const struct pp_go_image *image, struct pp_bytes text)
{
	size_t offset = (uintptr_t)text.data - (uintptr_t)image->bytes.data;

	g_assert(text.size == 0 ||
		 (offset + text.size < image->bytes.size && strlen(text.data) == text.size));
}

static unsigned read_all(const struct pp_go_image *image)
{
	struct pp_go_inlining inlining;
	struct pp_go_range data = { 0 };
	struct pp_go_table table;
	unsigned found = 0;
	size_t next = 0;

	pp_go_image_next_data(image, &next, &data);
	if (!pp_go_table_open(image, pp_go_module_search(image, data), &table))
		return 0;
	bool has_inlining = pp_go_inlining_open(&table, &inlining);

	for (unsigned n = 0; n < PP_MADE_GO_COUNT; n++) {
		uint64_t svma = pp_made_go_svma(n, 9);
		struct pp_go_inlined_call call;
		struct pp_go_function function;
		struct pp_go_value offset;

		if (!pp_go_function_at(&table, svma, &function))
			continue;
		found++;
		g_assert(function.start_svma <= svma && svma < function.end_svma);
		check_text(image, function.name);
		check_text(image, pp_go_file(&table, &function, svma));
		pp_go_line(&table, &function, svma);
		g_assert(!pp_go_sp_offset(&table, &function, svma, &offset) ||
			 offset.end_svma > svma);
		if (has_inlining &&
		    pp_go_inlined_call_at(&table, &inlining, &function, svma, &call))
			check_text(image, call.name);
	}
	return found;
}

static bool find_object(void *context, uint64_t avma, struct pp_object *object_ret)
{
	*object_ret = (struct pp_object){ .image = { context, PP_MADE_OBJECT, PP_MADE_GO_BYTES } };
	return avma - PP_MADE_OBJECT < PP_MADE_GO_BYTES;
}

/* Each byte becomes a word of the stack: an address in the code or in the stack. */
static void walk_garbage(uint8_t *bytes, struct pp_cursor in)
{
	static struct pp_unwinder unwinder;
	static struct pp_walk *walk;
	static uint32_t generation;
	uint64_t words[PP_MADE_STACK_WORDS];
	struct pp_target target = { .find_object = find_object,
				    .context = bytes,
				    .stack = { (void *)words, PP_MADE_STACK, sizeof(words) },
				    .generation = ++generation };
	struct pp_regs regs = { 0 };

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
		uint8_t byte = pp_cursor_u8(&in);

		words[i] = byte >> 4 < PP_MADE_GO_COUNT
				   ? PP_MADE_OBJECT + pp_made_go_svma(byte >> 4, byte % 16)
				   : PP_MADE_STACK + 8 * (uint64_t)(byte % 32);
	}
	pp_regs_from_wait(&regs, PP_MADE_STACK, words[0]);
	pp_regs_set(&regs, PP_REG_FP, words[1]);
	pp_regs_set(&regs, PP_GO_REG_G, words[2]);
	walk = walk ?: g_malloc0(pp_walk_size());
	pp_unwind(&unwinder, &target, &regs, walk);
	g_assert(walk->depth >= 1 && walk->depth <= PP_UNWIND_MAX_FRAMES);
}

unsigned pp_made_go_garbage(const uint8_t *data, size_t size)
{
	g_autofree uint8_t *bytes = g_malloc(PP_MADE_GO_BYTES);
	struct pp_cursor in = pp_cursor_over(data, size);
	uint8_t kind = pp_cursor_u8(&in);
	struct pp_go_image image = pp_made_go_build(
		bytes, pp_made_go_program,
		(struct pp_made_go_options){ .format = kind % 4, .is_from_lld = kind & 4 });
	struct pp_cursor stack = pp_cursor_split(&in, MIN(in.left, PP_MADE_STACK_WORDS));

	while (in.left >= 3) {
		unsigned offset = pp_cursor_u16(&in) % PP_MADE_GO_BYTES;

		bytes[offset] = pp_cursor_u8(&in);
	}
	walk_garbage(bytes, stack);
	return read_all(&image);
}
