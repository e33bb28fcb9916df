/* What is left of anonymous mappings, in pages, after each way to change them. */
#include "host.h"

#define PAGE ((long)getpagesize())

enum { USABLE = PROT_READ | PROT_WRITE, ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS };

INLINE char *map(char *at, long pages, int protection)
{
	char *start = mmap(at, pages * PAGE, protection, ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);

	REQUIRE(start != MAP_FAILED);
	return start;
}

FRAME void holes_10_leave_6(void)
{
	char *start = map(NULL, 10, USABLE);

	munmap(start + 4 * PAGE, 2 * PAGE);
	munmap(start, 1);
	munmap(start + 9 * PAGE, PAGE);
	REQUIRE(munmap(start + PAGE + 1, PAGE) != 0);
}

FRAME void commits_5_leave_3(void)
{
	char *reserved = map(NULL, 100, PROT_NONE);

	map(reserved, 5, USABLE);
	map(reserved + 3 * PAGE, 50, PROT_NONE);
}

FRAME void neighbours_4_leave_0(void)
{
	char *reserved = map(NULL, 8, PROT_NONE);

	map(reserved, 2, USABLE);
	map(reserved + 5 * PAGE, 2, USABLE);
	munmap(reserved, 8 * PAGE);
}

FRAME void remaps_33_leave_30(void)
{
	REQUIRE(mremap(map(NULL, 3, USABLE), 3 * PAGE, 30 * PAGE, MREMAP_MAYMOVE) != MAP_FAILED);
}

FRAME void files_2_leave_1(void)
{
	int fd = open("/proc/self/exe", O_RDONLY);
	char *start = map(NULL, 2, USABLE);

	REQUIRE(mmap(start, PAGE, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) == start);
	REQUIRE(mremap(start, PAGE, 2 * PAGE, MREMAP_MAYMOVE) != MAP_FAILED);
}

int main(void)
{
	holes_10_leave_6();
	commits_5_leave_3();
	neighbours_4_leave_0();
	remaps_33_leave_30();
	files_2_leave_1();
	return 0;
}
