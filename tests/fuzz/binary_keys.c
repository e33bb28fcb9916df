/* Any bytes as a binary whose fingerprint is taken, as its build id, and as the name of a copy. */
#include "format/files/binary_keys.h"

#include <glib.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_bytes(const void *file, uint64_t offset, void *bytes_ret, size_t size)
{
	const struct pp_bytes *bytes = file;

	if (offset > bytes->size || size > bytes->size - offset)
		return false;
	if (size > 0)
		memcpy(bytes_ret, (const uint8_t *)bytes->data + offset, size);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *name = g_strndup((const char *)data ?: "", size);
	g_autofree uint8_t *block = g_malloc(PP_FINGERPRINT_BLOCK);
	const char *rest = pp_binary_key_skip(name);
	struct pp_module_record module = { .file.size = size,
					   .build_id = { data, size % 3 ? size : 0 } };
	char key[PP_KEY_SIZE];

	if (rest && (rest <= name || rest > name + strlen(name) || memchr(name, '/', rest - name)))
		abort();
	if (!pp_fingerprint_take(read_bytes, &(struct pp_bytes){ data, size }, true, block,
				 &module.file) ||
	    !pp_binary_key(&module, PP_COPY_TABLES, key) || !pp_is_copy_name(key))
		abort();
	return 0;
}
