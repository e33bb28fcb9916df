/*
 * A small JIT for x86-64 and arm64 that describes its code to preprof: names, lines and unwind
 *data.
 *
 *	cc -O2 -g jit.c -o jit
 *	preprof record -- ./jit jit.toy
 *	preprof report --lines
 *
 * It compiles a file, calls the last function for a while, moves all code as a compacting code
 * cache would, goes on, and unloads it.
 */
#include <preprof.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { MAX_FUNCTIONS = 64, MAX_STATEMENTS = 200, SLOT_SIZE = 8192, GAP_SIZE = 128 };
enum { CACHE_SIZE = MAX_FUNCTIONS * SLOT_SIZE };

typedef uint64_t entry_point(uint64_t);

/* Calls go through `entry`, so code holds no address of other code and can be moved by copying. */
static struct function {
	entry_point *entry;
	char name[64];
} functions[MAX_FUNCTIONS];
static size_t function_count;

struct compiler {
	const char *path;
	uint32_t line;
	uint8_t *cache, *start, *at, *loop;
	struct preprof_line lines[MAX_STATEMENTS];
	size_t line_count;
	uint64_t start_ns;
};

/* The one function of the language that is written in C. */
static uint64_t scramble(uint64_t value)
{
	for (int i = 0; i < 400; i++)
		value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
	return value;
}

static _Noreturn void refuse(const struct compiler *compiler, const char *why)
{
	fprintf(stderr, "%s:%u: %s\n", compiler->path, compiler->line, why);
	exit(1);
}

/* One CIE and one FDE, for a function that saves registers first and restores them last. */
struct __attribute__((packed)) eh_frame {
	uint32_t cie_length, cie_id;
	uint8_t cie[16];
	uint32_t fde_length, cie_distance, start, size;
	uint8_t prologue[9];
	uint16_t body_size;
	uint8_t epilogue[5];
};

enum operation { ADD, XOR, MUL };

#if defined(__x86_64__)

/* An opcode, given as a string, and an operand of `size` bytes. */
static void emit(struct compiler *compiler, const char *opcode, uint64_t operand, size_t size)
{
	for (; *opcode; opcode++)
		*compiler->at++ = (uint8_t)*opcode;
	memcpy(compiler->at, &operand, size);
	compiler->at += size;
}

/* The number is in rdi, and the count of a loop in rbx. There is no frame pointer. */
static void emit_entry(struct compiler *compiler)
{
	emit(compiler, "\x53", 0, 0); // push rbx
}

static void emit_return(struct compiler *compiler)
{
	emit(compiler, "\x48\x89\xf8\x5b\xc3", 0, 0); // mov rax, rdi; pop rbx; ret
}

static void emit_operation(struct compiler *compiler, enum operation operation, uint32_t number)
{
	static const char *const opcodes[] = { "\x48\x81\xc7", "\x48\x81\xf7", "\x48\x69\xff" };

	emit(compiler, opcodes[operation], number, 4);
}

static void emit_call(struct compiler *compiler, entry_point **entry)
{
	emit(compiler, "\x48\xb8", (uintptr_t)entry, 8); // mov rax, entry
	emit(compiler, "\xff\x10\x48\x89\xc7", 0, 0);	 // call [rax]; mov rdi, rax
}

static void emit_repeat(struct compiler *compiler, uint32_t count)
{
	emit(compiler, "\xbb", count, 4); // mov ebx, count
}

static void emit_next(struct compiler *compiler)
{
	// dec ebx; jnz loop
	emit(compiler, "\xff\xcb\x0f\x85", (uint64_t)(compiler->loop - compiler->at - 8), 4);
}

static struct eh_frame frame_rules(uint32_t size)
{
	return (struct eh_frame){
		// Version 1, "zR", factors 1 and -8, return address in column 16, 32-bit relative
		// pointers. On entry the frame ends at rsp + 8, just above the return address.
		.cie = { 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1 },
		// After one byte it ends at rsp + 16, and holds rbx. Then skip to the `ret`.
		.prologue = { 0, 0x41, 0x0e, 16, 0x83, 2, 0, 0, 0x03 },
		.body_size = (uint16_t)(size - 2),
		.epilogue = { 0x0e, 8, 0xc3 },
	};
}

#elif defined(__aarch64__)

static void emit(struct compiler *compiler, uint32_t instruction)
{
	memcpy(compiler->at, &instruction, sizeof(instruction));
	compiler->at += sizeof(instruction);
}

static void emit_constant(struct compiler *compiler, uint32_t reg, uint64_t value)
{
	// movz, and then movk for each further 16 bits
	for (uint32_t part = 0; part == 0 || value != 0; part++, value >>= 16)
		emit(compiler,
		     (part ? 0xf2800000 : 0xd2800000) | part << 21 | (uint16_t)value << 5 | reg);
}

/* The number is in x0, and the count of a loop in x19. There is no frame pointer. */
static void emit_entry(struct compiler *compiler)
{
	emit(compiler, 0xa9bf7bf3); // stp x19, x30, [sp, -16]!
}

static void emit_return(struct compiler *compiler)
{
	emit(compiler, 0xa8c17bf3); // ldp x19, x30, [sp], 16
	emit(compiler, 0xd65f03c0); // ret
}

static void emit_operation(struct compiler *compiler, enum operation operation, uint32_t number)
{
	static const uint32_t with_x16[] = { 0x8b100000, 0xca100000, 0x9b107c00 };

	emit_constant(compiler, 16, (uint64_t)(int32_t)number);
	emit(compiler, with_x16[operation]);
}

static void emit_call(struct compiler *compiler, entry_point **entry)
{
	emit_constant(compiler, 16, (uintptr_t)entry);
	emit(compiler, 0xf9400210); // ldr x16, [x16]
	emit(compiler, 0xd63f0200); // blr x16
}

static void emit_repeat(struct compiler *compiler, uint32_t count)
{
	emit_constant(compiler, 19, count);
}

static void emit_next(struct compiler *compiler)
{
	emit(compiler, 0xd1000673); // sub x19, x19, 1
	// cbnz x19, loop
	emit(compiler, 0xb5000013 | ((uint32_t)(compiler->loop - compiler->at) / 4 & 0x7ffff) << 5);
}

static struct eh_frame frame_rules(uint32_t size)
{
	return (struct eh_frame){
		// Version 1, "zR", factors 1 and -8, return address in column 30, 32-bit relative
		// pointers. On entry the frame ends at sp, and the return address is in x30.
		.cie = { 1, 'z', 'R', 0, 1, 0x78, 30, 1, 0x1b, 0x0c, 31, 0 },
		// After four bytes it ends at sp + 16, and holds x19 and x30. Then skip to the
		// `ret`.
		.prologue = { 0, 0x44, 0x0e, 16, 0x93, 2, 0x9e, 1, 0x03 },
		.body_size = (uint16_t)(size - 8),
		.epilogue = { 0x0e, 0, 0xd3, 0xde },
	};
}

#else
#error "This example has no code generator for this CPU."
#endif

static void describe(const struct compiler *compiler, const char *name)
{
	uint32_t size = (uint32_t)(compiler->at - compiler->start);
	struct eh_frame eh_frame = frame_rules(size);

	eh_frame.cie_length = 20;
	eh_frame.fde_length = eh_frame.cie_distance = 28;
	eh_frame.size = size;
	preprof_code_load(&(struct preprof_code){
		.name = name,
		.address = compiler->start,
		.size = size,
		.lines = compiler->lines,
		.line_count = compiler->line_count,
		.eh_frame = &eh_frame,
		.eh_frame_size = sizeof(eh_frame),
		.gap_size = GAP_SIZE,
	});
	preprof_report_compilation(&(struct preprof_compilation){
		.start_ns = compiler->start_ns,
		.name = name,
		.module = compiler->path,
		.native_size = size,
		.flags = PREPROF_COMPILATION_FOREGROUND,
	});
}

static void begin_function(struct compiler *compiler, const char *name)
{
	if (function_count == MAX_FUNCTIONS)
		refuse(compiler, "too many functions");
	snprintf(functions[function_count].name, sizeof(functions->name), "%s", name);
	compiler->start_ns = preprof_now();
	compiler->start = compiler->at = compiler->cache + function_count * SLOT_SIZE;
	compiler->lines[0] = (struct preprof_line){ 0, compiler->line, compiler->path };
	compiler->line_count = 1;
	emit_entry(compiler);
}

static void end_function(struct compiler *compiler)
{
	struct function *function = &functions[function_count++];

	emit_return(compiler);
	__builtin___clear_cache((char *)compiler->start, (char *)compiler->at);
	function->entry = (entry_point *)compiler->start;
	describe(compiler, function->name);
	compiler->start = NULL;
}

static void compile_call(struct compiler *compiler, const char *name)
{
	size_t i = 0;

	while (i < function_count && strcmp(functions[i].name, name) != 0)
		i++;
	if (i == function_count)
		refuse(compiler, "no such function");
	emit_call(compiler, &functions[i].entry);
}

static void compile_statement(struct compiler *compiler, const char *word, const char *argument)
{
	uint32_t number = (uint32_t)strtoul(argument, NULL, 0);

	if (compiler->line_count == MAX_STATEMENTS)
		refuse(compiler, "the function is too long");
	compiler->lines[compiler->line_count++] = (struct preprof_line){
		.offset = (uint32_t)(compiler->at - compiler->start),
		.line = compiler->line,
	};
	if (strcmp(word, "add") == 0) {
		emit_operation(compiler, ADD, number);
	} else if (strcmp(word, "xor") == 0) {
		emit_operation(compiler, XOR, number);
	} else if (strcmp(word, "mul") == 0) {
		emit_operation(compiler, MUL, number);
	} else if (strcmp(word, "call") == 0) {
		compile_call(compiler, argument);
	} else if (strcmp(word, "repeat") == 0 && !compiler->loop && number > 0) {
		emit_repeat(compiler, number);
		compiler->loop = compiler->at;
	} else if (strcmp(word, "next") == 0 && compiler->loop) {
		emit_next(compiler);
		compiler->loop = NULL;
	} else if (strcmp(word, "end") == 0 && !compiler->loop) {
		end_function(compiler);
	} else {
		refuse(compiler, "unknown or misplaced statement");
	}
}

static void compile_file(const char *path, uint8_t *cache)
{
	struct compiler compiler = { .path = path, .cache = cache };
	FILE *file = fopen(path, "r");
	char text[256];

	if (!file)
		refuse(&compiler, strerror(errno));
	while (fgets(text, sizeof(text), file)) {
		char word[64], argument[64] = "";

		compiler.line++;
		if (sscanf(text, "%63s %63s", word, argument) < 1 || word[0] == '#')
			continue;
		if (compiler.start)
			compile_statement(&compiler, word, argument);
		else if (strcmp(word, "def") == 0)
			begin_function(&compiler, argument);
		else
			refuse(&compiler, "expected `def`");
	}
	if (compiler.start || function_count == 1)
		refuse(&compiler, "expected a whole function");
	fclose(file);
}

static uint8_t *map_cache(void)
{
	void *cache = mmap(NULL, CACHE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (cache == MAP_FAILED) {
		perror("mmap");
		exit(1);
	}
	return cache;
}

static void move_code(uint8_t *from, uint8_t *to)
{
	memcpy(to, from, CACHE_SIZE);
	__builtin___clear_cache((char *)to, (char *)to + CACHE_SIZE);
	for (size_t i = 1; i < function_count; i++) {
		preprof_code_move(from + i * SLOT_SIZE, to + i * SLOT_SIZE);
		functions[i].entry = (entry_point *)(to + i * SLOT_SIZE);
	}
	munmap(from, CACHE_SIZE);
}

static uint64_t run(double cpu_seconds, uint64_t value)
{
	clock_t end = clock() + (clock_t)(cpu_seconds * CLOCKS_PER_SEC);

	while (clock() < end)
		value = functions[function_count - 1].entry(value);
	return value;
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		fprintf(stderr, "usage: %s FILE [SECONDS]\n", argv[0]);
		return 2;
	}
	double seconds = argc > 2 ? strtod(argv[2], NULL) : 1;
	uint8_t *first_cache = map_cache(), *second_cache = map_cache();

	functions[function_count++] = (struct function){ scramble, "scramble" };
	// Keep compiling and warming up out of the profile. Code is recorded even while paused.
	preprof_pause();
	compile_file(argv[1], first_cache);
	uint64_t value = run(seconds / 10, 1);

	preprof_resume();
	value = run(seconds / 2, value);
	move_code(first_cache, second_cache);
	value = run(seconds / 2, value);
	for (size_t i = 1; i < function_count; i++)
		preprof_code_unload(second_cache + i * SLOT_SIZE);
	munmap(second_cache, CACHE_SIZE);
	printf("%016llx\n", (unsigned long long)value);
	return 0;
}
