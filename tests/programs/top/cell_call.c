/* Spins under generated code that calls through a cell on a page of data, as .NET's does. */
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { PAGE = 4096, CALL_END = 10, CELL = PAGE - CALL_END };

__attribute__((noipa)) static void spin(void)
{
	while (clock() < CLOCKS_PER_SEC / 10)
		for (volatile int i = 0; i < 1000000; i++)
			continue;
}

int main(void)
{
	/* push rbp; mov rbp, rsp; call [rip + CELL]; pop rbp; ret */
	static const unsigned char code[] = { 0x55,	   0x48,      0x89, 0xe5, 0xff, 0x15,
					      CELL & 0xff, CELL >> 8, 0,    0,	  0x5d, 0xc3 };
	char *pages =
		mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return 1;
	memcpy(pages, code, sizeof(code));
	*(void (**)(void))(pages + PAGE) = spin;
	if (mprotect(pages, PAGE, PROT_READ | PROT_EXEC) != 0)
		return 1;
	((void (*)(void))pages)();
	return 0;
}
