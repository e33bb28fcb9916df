/* For MALLOC_CHECK_, under which a block has no more room than was asked for. */
#include "host.h"

#include <malloc.h>

int main(void)
{
	void *blocks[] = { malloc(100), aligned_alloc(4, 100), valloc(100) };

	for (size_t i = 0; i < sizeof(blocks) / sizeof(*blocks); i++) {
		REQUIRE(malloc_usable_size(blocks[i]) == 100);
		free(blocks[i]);
	}
	return 0;
}
