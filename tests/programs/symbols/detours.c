/* Time under a tail call of its own, under one of libc's, and in a function that can be folded. */
#include "../../hosts/host.h"

FRAME void work(int ms)
{
	BURN(ms);
}

FRAME void wrapper(int ms)
{
	work(ms + 1);
}

FRAME void twin_one(void)
{
	BURN(50);
}

FRAME void twin_two(void)
{
	BURN(50);
}

FRAME int compare(const void *one, const void *other)
{
	BURN(50);
	return one != other;
}

int main(int count, char **words)
{
	if (count > 1)
		twin_one();
	wrapper(50);
	twin_two();
	qsort(words, 2, sizeof(*words), compare);
	return 0;
}
