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
	// push %rdi; 1: dec %rdi; jnz 1b; mov (%rsp),%rdi; call stub; pop %rdi; ret
	static const uint8_t function[] =
		"\x57\x48\xff\xcf\x75\xfb\x48\x8b\x3c\x24\xe8\x11\0\0\0\x5f\xc3";
	// 1: dec %rdi; jnz 1b; ret
	static const uint8_t stub[] = "\x48\xff\xcf\x75\xfb\xc3";
	static struct pp_made_jit_object object;
	static struct jit_code_entry entry = { .object = &object, .size = sizeof(object) };
	static uint8_t *text;
	struct pp_made_jit_function described = { .size = sizeof(function) - 1 };

	text = text
		       ?: mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	__jit_debug_descriptor.first = NULL;
	__jit_debug_descriptor.action = UNREGISTER;
	memcpy(text, function, sizeof(function));
	memcpy(text + STUB_OFFSET, stub, sizeof(stub));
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
