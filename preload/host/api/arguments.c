#include "preload/host/api/arguments.h"

enum { MAX_TEXT_SIZE = 4096 };

bool pp_api_take(void *own_ret, size_t own_size, const void *given, size_t given_size)
{
	__builtin_memset(own_ret, 0, own_size);
	if (given)
		__builtin_memcpy(own_ret, given, PP_MIN(own_size, given_size));
	return given != NULL;
}

struct pp_bytes pp_api_text(const char *text)
{
	size_t size = 0;

	while (text && size < MAX_TEXT_SIZE && text[size])
		size++;
	return (struct pp_bytes){ text, size };
}
