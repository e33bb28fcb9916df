/* A frame whose CFA is a DWARF expression, under a call that never returns.
 * sampled: main;realigned;last_call;never_returns
 */
#include "host.h"
FRAME __attribute__((noreturn)) void never_returns(void)
{
	BURN(600);
	exit(0);
}
FRAME void last_call(volatile char *a, volatile char *b)
{
	*a = *b;
	never_returns();
}
#ifdef __x86_64__
__attribute__((force_align_arg_pointer))
#endif
FRAME void
realigned(int size, long b, long c, long d, long e, long f, long on_stack)
{
	volatile char aligned[64] __attribute__((aligned(64))), sized[size];
	sized[0] = b + c + d + e + f + on_stack;
	last_call(aligned, sized);
}
int main(int count, char **words)
{
	(void)words;
	realigned(count * 100, 1, 2, 3, 4, 5, 6);
	return 1;
}
