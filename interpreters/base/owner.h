/* What the readers of one process need of whoever samples it: the library, or the recorder. */
#ifndef PP_INTERPRETERS_BASE_OWNER_H
#define PP_INTERPRETERS_BASE_OWNER_H

#include "format/settings/settings.h"
#include "format/stream/records.h"

/* The callbacks are called wherever a reader runs. */
struct pp_reader_owner {
	void *(*map)(size_t size); /* zeroed memory, or NULL */
	void (*unmap)(void *memory, size_t size);
	/* Copies the record. Later files need a RUNTIME record too. A time of 0 stands for now. */
	void (*put)(void *context, const struct pp_record *record);
	void *context;
	const struct pp_settings *settings;
	uint32_t pid;	     /* of the process in which the readers run */
	bool has_seen_start; /* the process has been recorded since its exec */
};

static inline void pp_owner_put(const struct pp_reader_owner *owner, const struct pp_record *record)
{
	owner->put(owner->context, record);
}

/* A sentence for the user. */
static inline void pp_owner_note(const struct pp_reader_owner *owner, const char *text)
{
	pp_owner_put(owner, &(struct pp_record){ .type = PP_RECORD_NOTE,
						 .note.text = pp_text_bytes(text) });
}

#endif
