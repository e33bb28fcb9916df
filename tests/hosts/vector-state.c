/* The longest SVE vectors and SME's matrix live through samples, and through a handler whose frame is moved.
 * cpu: aarch64
 * sampled: main;hold_vectors
 */
#include "host.h"
#include <sys/prctl.h>
enum { LONGEST = 256, SET_SME_LENGTH = 63 };
static unsigned char wanted[LONGEST], found[2][LONGEST];
static volatile int calls;
static long sve_length, sme_length;
/* It uses up the alternate stack that its frame may have been copied from. */
static void on_usr1(int number)
{
	calls += number == SIGUSR1;
	BURN(20);
}
static void on_trap(int number, siginfo_t *info, void *context)
{
	((ucontext_t *)context)->uc_mcontext.pc += 4;
	calls += number == info->si_signo;
	raise(SIGUSR1);
}
/* A system call would discard the vectors, so the signal comes from a breakpoint. */
#define WAIT_AND_TRAP "mov x9, 1 << 22\n1: subs x9, x9, 1\nb.ne 1b\nbrk 0\n"
FRAME void hold_vectors(void)
{
	FOR_CPU_MS(300) {
		memset(found, 0, sizeof found);
		if (sme_length > 0)
			__asm__ volatile(
				".arch_extension sme\nsmstart za\nmov w12, 0\nldr za[w12, 0], [%0]"
				:
				: "r"(wanted)
				: "x12", "memory");
		if (sve_length > 0)
			__asm__ volatile(".arch_extension sve\nldr z31, [%0]\n" WAIT_AND_TRAP
					 "str z31, [%1]"
					 :
					 : "r"(wanted), "r"(found[0])
					 : "x9", "v31", "cc", "memory");
		else
			__asm__ volatile("ldr q31, [%0]\n" WAIT_AND_TRAP "str q31, [%1]"
					 :
					 : "r"(wanted), "r"(found[0])
					 : "x9", "v31", "cc", "memory");
		if (sme_length > 0)
			__asm__ volatile("mov w12, 0\nstr za[w12, 0], [%0]\nsmstop za"
					 :
					 : "r"(found[1])
					 : "x12", "memory");
		REQUIRE(memcmp(found[0], wanted, sve_length > 0 ? sve_length : 16) == 0);
		REQUIRE(memcmp(found[1], wanted, sme_length) == 0);
	}
}
static long set_length(int option)
{
	int length = prctl(option, LONGEST);
	return length < 0 ? 0 : length & PR_SVE_VL_LEN_MASK;
}
int main(void)
{
	sve_length = set_length(PR_SVE_SET_VL);
	sme_length = set_length(SET_SME_LENGTH);
	TIMES(LONGEST)
		wanted[turn_] = turn_ | 1;
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_usr1, .sa_flags = SA_ONSTACK },
		  NULL);
	sigaction(
		SIGTRAP,
		&(struct sigaction){ .sa_sigaction = on_trap, .sa_flags = SA_ONSTACK | SA_SIGINFO },
		NULL);
	hold_vectors();
	REQUIRE(calls >= 2);
	return 0;
}
