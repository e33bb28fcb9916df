/* Three functions allocate 400 MiB each. Then many threads allocate next to nothing. */
#include "host.h"

#define IN_BLOCKS_OF(name, size)                                                                   \
	FRAME void name(void)                                                                      \
	{                                                                                          \
		TIMES((400 << 20) / (size))                                                        \
			free(malloc(size));                                                        \
	}

IN_BLOCKS_OF(small, 128)
IN_BLOCKS_OF(near_interval, 400 << 10)
IN_BLOCKS_OF(large, 4 << 20)

FRAME void *first_of_thread(void *none)
{
	free(malloc(8));
	return none;
}

int main(void)
{
	small();
	near_interval();
	large();
	TIMES(50)
		pthread_join(start(first_of_thread), NULL);
	return 0;
}
