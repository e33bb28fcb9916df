/*
 * A small JIT for x86-64 that describes its code to preprof: names, lines and unwind data.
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

enum { MAX_FUNCTIONS = 64, MAX_STATEMENTS = 200, SLOT_SIZE = 4096, GAP_SIZE = 128 };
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

/* An opcode, given as a string, and an operand of `size` bytes. */
static void emit(struct compiler *compiler, const char *opcode, uint64_t operand, size_t size)
{
	for (; *opcode; opcode++)
		*compiler->at++ = (uint8_t)*opcode;
	memcpy(compiler->at, &operand, size);
	compiler->at += size;
}

/* The code has no frame pointer. It begins with `push rbx`, and ends with `pop rbx; ret`. */
static void describe(const struct compiler *compiler, const char *name)
{
	uint32_t size = (uint32_t)(compiler->at - compiler->start);
	struct __attribute__((packed)) {
		uint32_t cie_length, cie_id;
		uint8_t cie[16];
		uint32_t fde_length, cie_distance, start, size;
		uint8_t prologue[7];
		uint16_t body_size;
		uint8_t epilogue[7];
	} eh_frame = {
		.cie_length = 20,
		// Version 1, "zR", factors 1 and -8, return address in column 16, 32-bit relative
		// pointers. On entry the frame ends at rsp + 8, just above the return address.
		.cie = { 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1 },
		.fde_length = 28,
		.cie_distance = 28,
		.size = size,
		// After one byte it ends at rsp + 16, and holds rbx. Then skip to the `ret`.
		.prologue = { 0, 0x41, 0x0e, 16, 0x83, 2, 0x03 },
		.body_size = (uint16_t)(size - 2),
		.epilogue = { 0x0e, 8, 0xc3 },
	};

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
	emit(compiler, "\x53", 0, 0); // push rbx
}

static void end_function(struct compiler *compiler)
{
	struct function *function = &functions[function_count++];

	emit(compiler, "\x48\x89\xf8\x5b\xc3", 0, 0); // mov rax, rdi; pop rbx; ret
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
	emit(compiler, "\x48\xb8", (uintptr_t)&functions[i].entry, 8); // mov rax, &entry
	emit(compiler, "\xff\x10\x48\x89\xc7", 0, 0);		       // call [rax]; mov rdi, rax
}

/* The number is in rdi, and the count of a loop in rbx. */
static void compile_statement(struct compiler *compiler, const char *word, const char *argument)
{
	uint64_t number = strtoul(argument, NULL, 0);

	if (compiler->line_count == MAX_STATEMENTS)
		refuse(compiler, "the function is too long");
	compiler->lines[compiler->line_count++] = (struct preprof_line){
		.offset = (uint32_t)(compiler->at - compiler->start),
		.line = compiler->line,
	};
	if (strcmp(word, "add") == 0) {
		emit(compiler, "\x48\x81\xc7", number, 4);
	} else if (strcmp(word, "xor") == 0) {
		emit(compiler, "\x48\x81\xf7", number, 4);
	} else if (strcmp(word, "mul") == 0) {
		emit(compiler, "\x48\x69\xff", number, 4);
	} else if (strcmp(word, "call") == 0) {
		compile_call(compiler, argument);
	} else if (strcmp(word, "repeat") == 0 && !compiler->loop && number > 0) {
		emit(compiler, "\xbb", number, 4); // mov ebx, number
		compiler->loop = compiler->at;
	} else if (strcmp(word, "next") == 0 && compiler->loop) {
		// dec ebx; jnz loop
		emit(compiler, "\xff\xcb\x0f\x85", (uint64_t)(compiler->loop - compiler->at - 8),
		     4);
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
