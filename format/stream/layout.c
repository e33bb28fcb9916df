#include "format/stream/layout.h"

#define SIZE_OF(member) sizeof((struct pp_record){ 0 }.member)
#define LAYOUT(numbers_size, size)                                                                 \
	{                                                                                          \
		(numbers_size) / sizeof(uint64_t),                                                 \
			((size) - (numbers_size)) / sizeof(struct pp_bytes)                        \
	}
#define NUMBERS_ONLY(member)                                                                       \
	{                                                                                          \
		SIZE_OF(member) / sizeof(uint64_t), 0                                              \
	}
#define NUMBERS_THEN(member, first_blob)                                                           \
	LAYOUT(offsetof(struct pp_##member##_record, first_blob), SIZE_OF(member))

_Static_assert(offsetof(struct pp_record, words) + SIZE_OF(words) == sizeof(struct pp_record),
	       "the words cover every member of the union");

static const struct pp_record_layout layouts[] = {
	[PP_RECORD_SAMPLE_END] = NUMBERS_ONLY(sample_end),
	[PP_RECORD_PROGRESS] = NUMBERS_ONLY(progress),
	[PP_RECORD_PROCESS] = NUMBERS_THEN(process, arguments),
	[PP_RECORD_SETTINGS] = NUMBERS_ONLY(settings),
	[PP_RECORD_END] = NUMBERS_ONLY(end),
	[PP_RECORD_MODULE] = NUMBERS_THEN(module, path),
	[PP_RECORD_MODULE_UNLOAD] = NUMBERS_THEN(module, path),
	[PP_RECORD_THREAD] = NUMBERS_THEN(thread, name),
	[PP_RECORD_THREAD_END] = NUMBERS_THEN(thread, name),
	[PP_RECORD_COUNT] = NUMBERS_ONLY(count),
	[PP_RECORD_NOTE] = NUMBERS_THEN(note, text),
	[PP_RECORD_CHILD] = NUMBERS_THEN(child, arguments),
	[PP_RECORD_CHILD_EXIT] = NUMBERS_THEN(child, arguments),
	[PP_RECORD_EXEC] = NUMBERS_THEN(child, arguments),
	[PP_RECORD_EXEC_FAILED] = NUMBERS_THEN(child, arguments),
	[PP_RECORD_BINARY_PART] = NUMBERS_THEN(binary_part, name),
	[PP_RECORD_TITLE] = NUMBERS_THEN(title, text),
	[PP_RECORD_PARITY] = NUMBERS_THEN(parity, bytes),
	[PP_RECORD_HEAP] = NUMBERS_THEN(heap, allocator),
	[PP_RECORD_HEAP_STACK] = NUMBERS_THEN(heap_stack, frames),
	[PP_RECORD_HEAP_EVENTS] = NUMBERS_THEN(heap_events, events),
	[PP_RECORD_RESIDENT] = NUMBERS_ONLY(resident),
	[PP_RECORD_CODE_LOAD] = NUMBERS_THEN(code, name),
	[PP_RECORD_CODE_MOVE] = NUMBERS_THEN(code, name),
	[PP_RECORD_CODE_UNLOAD] = NUMBERS_THEN(code, name),
	[PP_RECORD_RUNTIME] = NUMBERS_THEN(runtime, version),
	[PP_RECORD_FUNCTION] = NUMBERS_THEN(function, name),
	[PP_RECORD_NETTRACE] = NUMBERS_THEN(nettrace, body),
	[PP_RECORD_PAUSE] = NUMBERS_ONLY(pause),
	[PP_RECORD_COLLECTION] = NUMBERS_THEN(collection, reason),
	[PP_RECORD_COLLECTOR] = NUMBERS_ONLY(collector),
	[PP_RECORD_COMPILATION] = NUMBERS_THEN(compilation, name),
	[PP_RECORD_INLINING] = NUMBERS_THEN(inlining, method),
	[PP_RECORD_ALLOCATION] = NUMBERS_THEN(allocation, type),
	[PP_RECORD_TASK] = NUMBERS_THEN(task, name),
};

struct pp_record_layout pp_record_layout(uint32_t type)
{
	return type < sizeof(layouts) / sizeof(*layouts) ? layouts[type]
							 : (struct pp_record_layout){ 0 };
}

static size_t blob_word(uint32_t type, size_t i)
{
	return layouts[type].numbers + i * sizeof(struct pp_bytes) / sizeof(uint64_t);
}

struct pp_bytes pp_record_blob(const struct pp_record *record, size_t i)
{
	struct pp_bytes blob;

	__builtin_memcpy(&blob, &record->words[blob_word(record->type, i)], sizeof(blob));
	return blob;
}

void pp_record_set_blob(struct pp_record *record, size_t i, struct pp_bytes blob)
{
	__builtin_memcpy(&record->words[blob_word(record->type, i)], &blob, sizeof(blob));
}
