#include "tests/unit/support/made_jit.h"

#include <glib.h>

#include "preload/sampler/runtimes/jit_object.h"

struct pp_made_jit pp_made_jit;

static uint64_t avma_of(const void *part)
{
	return PP_MADE_JIT_MEMORY + ((const char *)part - (const char *)&pp_made_jit);
}

static struct pp_jit_entry *entry_at(uint64_t avma)
{
	return &pp_made_jit.entries[(avma - avma_of(pp_made_jit.entries)) /
				    sizeof(struct pp_jit_entry)];
}

bool pp_made_jit_copy(uint64_t avma, void *bytes_ret, size_t size)
{
	uint64_t offset = avma - PP_MADE_JIT_MEMORY;

	if (offset > sizeof(pp_made_jit) || size > sizeof(pp_made_jit) - offset)
		return false;
	memcpy(bytes_ret, (const char *)&pp_made_jit + offset, size);
	return true;
}

void pp_made_jit_register(unsigned slot, const char *name)
{
	struct pp_made_jit_function function = { .offset = 16 * slot, .size = 16, .cfa_offset = 8 };
	struct pp_made_jit_object *object = &pp_made_jit.objects[slot];
	uint64_t first_avma = pp_made_jit.descriptor.first_avma;
	uint64_t avma = avma_of(&pp_made_jit.entries[slot]);

	g_strlcpy(function.name, name, sizeof(function.name));
	pp_made_jit_object(object, PP_MADE_JIT_TEXT, &function, 1, slot % 2);
	*entry_at(avma) = (struct pp_jit_entry){ first_avma, 0, avma_of(object), sizeof(*object) };
	if (first_avma)
		entry_at(first_avma)->previous_avma = avma;
	pp_made_jit.descriptor =
		(struct pp_jit_descriptor){ PP_JIT_INTERFACE_VERSION, 1, avma, avma };
}

void pp_made_jit_unregister(unsigned slot)
{
	const struct pp_jit_entry *entry = &pp_made_jit.entries[slot];

	if (entry->next_avma)
		entry_at(entry->next_avma)->previous_avma = entry->previous_avma;
	if (entry->previous_avma)
		entry_at(entry->previous_avma)->next_avma = entry->next_avma;
	else
		pp_made_jit.descriptor.first_avma = entry->next_avma;
	pp_made_jit.descriptor.action = 2;
	pp_made_jit.descriptor.relevant_avma = avma_of(entry);
}

static unsigned loads, unloads;

/* The sanitizers see each byte being read. */
static void check_function(const struct pp_jit_function *function, void *context)
{
	(void)context;
	g_assert(function->avma + function->size > function->avma);
	g_free(g_memdup2(function->name.data, function->name.size));
	g_free(g_memdup2(function->unwinding.data, function->unwinding.size));
}

static void count_record(const struct pp_record *record)
{
	loads += record->type == PP_RECORD_CODE_LOAD;
	unloads += record->type == PP_RECORD_CODE_UNLOAD;
	g_assert(record->time_ns > 0 && unloads <= loads);
}

unsigned pp_made_jit_read_garbage(struct pp_bytes input)
{
	// Its memory is never given back, so one serves all calls.
	static struct pp_jit_list list = { .descriptor_avma = PP_MADE_JIT_MEMORY,
					   .copy = pp_made_jit_copy,
					   .describe = count_record };
	static uint64_t now_ns;
	g_autofree void *room = g_malloc(pp_jit_object_room(input.size));
	struct pp_cursor damage = pp_cursor_over(input.data, input.size);

	pp_jit_object_visit(input, room, check_function, NULL);
	loads = unloads = 0;
	pp_made_jit = (struct pp_made_jit){ 0 };
	for (unsigned slot = 0; slot < 3; slot++)
		pp_made_jit_register(slot, "function");
	for (unsigned i = 0; i < 64 && damage.left > 0; i++) {
		size_t at = pp_cursor_u16(&damage) % offsetof(struct pp_made_jit, objects[3]);

		((uint8_t *)&pp_made_jit)[at] = pp_cursor_u8(&damage);
		if (i % 4 == 3)
			pp_jit_list_look(&list, now_ns += 10);
	}
	pp_made_jit.descriptor.version = 0;
	pp_jit_list_look(&list, now_ns += 10);
	g_assert(loads == unloads);
	return loads;
}
