/* Prints its environment, with a NUL after each entry. */
#include <stdio.h>

int main(int argc, char **argv, char **entries)
{
	(void)argc, (void)argv;
	for (; *entries; entries++)
		printf("%s%c", *entries, '\0');
	return 0;
}
