/* Code with no unwind data points the frame pointer at unreadable memory; the host's SIGSEGV handler never runs.
 * sampled: main;junk_loop
 */
#include "host.h"
void junk_loop(void *junk);
#ifdef __aarch64__
__asm__(".text\n.globl junk_loop\n.type junk_loop,@function\njunk_loop:\n"
	"str x29,[sp,-16]!\nmov x29,x0\nmov w1,1<<20\n1: subs w1,w1,1\nb.ne 1b\nldr "
	"x29,[sp],16\nret\n"
	".size junk_loop,.-junk_loop");
#else
__asm__(".text\n.globl junk_loop\n.type junk_loop,@function\njunk_loop:\n"
	"push %rbp\nmov %rdi,%rbp\nmov $1000000,%eax\n1: dec %eax\njnz 1b\npop %rbp\nret\n"
	".size junk_loop,.-junk_loop");
#endif
static void on_fault(int number)
{
	_exit(number);
}
int main(void)
{
	void *closed = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	signal(SIGSEGV, on_fault);
	FOR_CPU_MS(600) {
		junk_loop(closed);
		junk_loop((char *)&closed + (1 << 19));
	}
	return 0;
}
