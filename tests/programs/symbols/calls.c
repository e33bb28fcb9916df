/* Calls that leave no frame, and functions that a linker can fold. Each line printed is a case. */
#include <link.h>
#include <stdio.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

extern const char __executable_start[];
static volatile int turn;
static const char *volatile name;

static size_t svma(const void *address)
{
	const ElfW(Ehdr) *header = (const void *)__executable_start;

	return (size_t)address - (header->e_type == ET_DYN ? (size_t)header : 0);
}

/* Prints the name of the case, and the last byte of the call that the stack shows. */
#define REPORT (printf("%s %zx\n", name, svma(__builtin_return_address(0)) - 1), turn)

APART int work(void)
{
	return REPORT + 1;
}

APART int elsewhere(void)
{
	return turn + 2;
}

APART int wrapper(void)
{
	turn += 3;
	return work();
}

static inline __attribute__((always_inline)) int inlined(void)
{
	turn += 4;
	return wrapper();
}

APART int chain(int which)
{
	return which ? inlined() : elsewhere();
}

APART int other_wrapper(void)
{
	turn += 5;
	return work();
}

APART int fork_in_road(int which)
{
	return which ? wrapper() : other_wrapper();
}

APART int dispatch(int (*function)(void))
{
	turn += 6;
	return function();
}

APART int twin_one(void)
{
	return REPORT + 7;
}

APART int twin_two(void)
{
	return REPORT + 7;
}

APART int to_twin(void)
{
	turn += 8;
	return twin_two();
}

#define CASE(label, call) (name = (label), turn += (call))

int main(int count, char **words)
{
	int (*volatile pointer)(void) = twin_two;

	CASE("direct", work());
	CASE("wrapped", wrapper());
	CASE("chained", chain(count));
	CASE("forked", fork_in_road(count));
	CASE("dispatched", dispatch(count ? wrapper : elsewhere));
	CASE("first", twin_one());
	CASE("second", twin_two());
	CASE("jumped", to_twin());
	CASE("pointed", pointer());
	return !words;
}
