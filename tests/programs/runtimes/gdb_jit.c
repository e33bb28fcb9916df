/*
 * A JIT that describes its code through gdb's interface. As a program it exports its descriptor.
 * Built with -DPLUGIN, as ./plugin.so, it has another that only its symbol table names.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "../../unit/support/made_jit_object.h"

struct jit_code_entry {
	struct jit_code_entry *next, *previous;
	const void *object;
	uint64_t size;
};

#ifdef PLUGIN
static
#endif
	volatile struct {
	uint32_t version, action;
	struct jit_code_entry *relevant, *first;
} __jit_debug_descriptor = { .version = 1 };

enum { REGISTER = 1, UNREGISTER, STUB_OFFSET = 32 };

typedef void code_fn(uint64_t count);

/* The function has a loop and calls a stub with another. The object leaves the stub out. */
static code_fn *compile(const char *name)
{
#ifdef __aarch64__
	// stp x0, x30, [sp, -16]!; 1: subs x0, x0, 1; b.ne 1b; ldr x0, [sp]; bl stub
	// ldp x0, x30, [sp], 16; ret
	static const uint32_t function[] = { 0xa9bf7be0, 0xf1000400, 0x54ffffe1, 0xf94003e0,
					     0x94000004, 0xa8c17be0, 0xd65f03c0 };
	// 1: subs x0, x0, 1; b.ne 1b; ret
	static const uint32_t stub[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#else
	// push %rdi; 1: dec %rdi; jnz 1b; mov (%rsp),%rdi; call stub; pop %rdi; ret
	static const uint8_t function[] = { 0x57, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x48, 0x8b, 0x3c,
					    0x24, 0xe8, 0x11, 0,    0,	  0,	0x5f, 0xc3 };
	// 1: dec %rdi; jnz 1b; ret
	static const uint8_t stub[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
#endif
	static struct pp_made_jit_object object;
	static struct jit_code_entry entry = { .object = &object, .size = sizeof(object) };
	static uint8_t *text;
	struct pp_made_jit_function described = { .size = sizeof(function) };

	text = text
		       ?: mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	__jit_debug_descriptor.first = NULL;
	__jit_debug_descriptor.action = UNREGISTER;
	memcpy(text, function, sizeof(function));
	memcpy(text + STUB_OFFSET, stub, sizeof(stub));
	__builtin___clear_cache((char *)text, (char *)text + STUB_OFFSET + sizeof(stub));
	strncpy(described.name, name, sizeof(described.name) - 1);
	pp_made_jit_object(&object, (uintptr_t)text, &described, 1, false);
	__asm__ volatile("" ::: "memory");
	__jit_debug_descriptor.first = __jit_debug_descriptor.relevant = &entry;
	__jit_debug_descriptor.action = REGISTER;
	return (code_fn *)text;
}

static inline __attribute__((always_inline)) void run(const char *name)
{
	code_fn *code = compile(name);

	for (clock_t end = clock() + CLOCKS_PER_SEC / 3; clock() < end;)
		code(1000000);
}

#ifdef PLUGIN
void run_late(void);

void run_late(void)
{
	run("late");
}
#else
static __attribute__((noinline)) void run_first(void)
{
	run("first");
}

/* Its entry, object and code all have the addresses and sizes of the first's. */
static __attribute__((noinline)) void run_again(void)
{
	run("again");
}

int main(void)
{
	run_first();
	run_again();
	void *plugin = dlopen("./plugin.so", RTLD_NOW);

	if (!plugin)
		return EXIT_FAILURE;
	((void (*)(void))dlsym(plugin, "run_late"))();
	return EXIT_SUCCESS;
}
#endif
