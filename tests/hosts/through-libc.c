/* Stacks pass through a system library that has no frame pointers.
 * sampled: main;sort_all;qsort.*;compare
 * never: truncated.*(sort|compare)
 */
#include "host.h"
static int values[50000];
FRAME int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}
FRAME void sort_all(void)
{
	FOR_CPU_MS(600) {
		TIMES(50000)
			values[turn_] = turn_ * 7919 % 50021;
		qsort(values, 50000, sizeof *values, compare);
	}
}
int main(void)
{
	sort_all();
	return 0;
}
