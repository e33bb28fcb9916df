/* Any bytes as a command line, and as a block of .NET's events. */
#include <stdlib.h>
#include <string.h>

#include "format/dotnet/nettrace_secrets.h"
#include "format/secrets/command_line.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t count_words(const void *bytes, size_t size)
{
	size_t count = 0;

	for (size_t i = 0; i < size; i++)
		count += ((const char *)bytes)[i] == '\0';
	return count;
}

/* Masking may only replace bytes by stars, so all else must be in the input, in the same order. */
static void check_line(const uint8_t *data, size_t size, char *line)
{
	size_t masked_size = pp_mask_secrets(line, size), at = 0;

	if (masked_size > size || count_words(line, masked_size) != count_words(data, size))
		abort();
	for (size_t i = 0; i < masked_size; i++, at++) {
		while (line[i] != '*' && at < size && data[at] != (uint8_t)line[i])
			at++;
		if (at == size)
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size == 0)
		return 0;
	char *copy = malloc(size);

	check_line(data, size, memcpy(copy, data, size));
	pp_nettrace_mask_secrets(&(struct pp_nettrace_block){
		.kind = PP_NETTRACE_EVENTS, .body = { memcpy(copy, data, size), size } });
	free(copy);
	return 0;
}
