#include "analyze/store/carried.h"

#include <string.h>

#include "analyze/store/places.h"

/*
 * Tables lie far apart in a large binary, and the pages between them are never touched. So this
 * bounds address space, and memory grows only with the parts.
 */
#define MAX_FILE_BYTES (UINT64_C(4) << 30)
#define MAX_TOTAL_BYTES (UINT64_C(64) << 30)

struct copy_assembly {
	struct pp_symbolizer *symbolizer;
	GHashTable *done; /* pp_store_entry_name of a copy's name */
	uint64_t total_bytes;
	uint32_t user;

	/* The parts of one copy follow each other. */
	char *name;
	uint8_t *bytes; /* NULL if this copy is passed over */
	uint64_t size, count;
};

static void drop(struct copy_assembly *assembly)
{
	g_clear_pointer(&assembly->name, g_free);
	g_clear_pointer(&assembly->bytes, g_free);
}

static void begin(struct copy_assembly *assembly, const char *name, uint64_t size)
{
	g_autofree char *own_name = pp_store_entry_name(name, assembly->user);

	drop(assembly);
	assembly->name = g_strdup(name);
	assembly->size = size;
	assembly->count = 0;
	if (!g_hash_table_contains(assembly->done, own_name) && size <= MAX_FILE_BYTES &&
	    assembly->total_bytes + size <= MAX_TOTAL_BYTES)
		assembly->bytes = g_try_malloc0(size);
}

static void add_part(struct copy_assembly *assembly, const struct pp_binary_part_record *part)
{
	g_autofree char *name = g_strndup(part->name.size ? part->name.data : "", part->name.size);

	if (part->number == 0)
		begin(assembly, name, part->file_size);
	if (!assembly->bytes || strcmp(name, assembly->name) != 0 ||
	    part->number != assembly->count++ || part->bytes.size == 0 ||
	    part->offset > assembly->size || part->bytes.size > assembly->size - part->offset) {
		drop(assembly);
		return;
	}
	memcpy(assembly->bytes + part->offset, part->bytes.data, part->bytes.size);
	if (part->offset != 0)
		return;
	assembly->total_bytes += assembly->size;
	g_hash_table_add(assembly->done, pp_store_entry_name(name, assembly->user));
	pp_symbolizer_add_copy(assembly->symbolizer, name, assembly->user,
			       g_steal_pointer(&assembly->bytes), assembly->size);
}

void pp_carried_offer(const struct pp_recording *recording, struct pp_symbolizer *symbolizer)
{
	g_autoptr(GHashTable) done = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct copy_assembly assembly = { .symbolizer = symbolizer, .done = done };
	struct pp_record record;

	for (size_t i = 0; i < recording->images->len; i++) {
		const struct pp_image *image = recording->images->pdata[i];

		assembly.user = pp_image_author(image);
		for (size_t at = 0; pp_image_next_event(image, &at, &record);)
			if (record.type == PP_RECORD_BINARY_PART)
				add_part(&assembly, &record.binary_part);
		drop(&assembly);
	}
}
