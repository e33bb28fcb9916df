#include "preload/sampler/record/title.h"

#include <string.h>

#include "format/secrets/command_line.h"
#include "format/text.h"
#include "preload/sampler/record/sinks.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"

/* Some titles change with each request. After this many, one a second is written. */
enum { PROMPT_TITLES = 16, TITLE_SIZE = 1024 };

static char title[TITLE_SIZE]; /* masked; empty while there is none */
static uint64_t changes, changed_ns;

/*
 * It ends at the first NUL. What lies beyond is the remains of the arguments, in which a secret
 * may have lost the name that tells it. For a like reason a word that does not fit is left out.
 */
static bool read_first_argument(char text_ret[TITLE_SIZE])
{
	uint64_t avma = pp_process.title_avma;
	size_t length = 0;

	for (; length < TITLE_SIZE; length++, avma++) {
		if ((length == 0 || avma % PP_LEAST_PAGE_BYTES == 0) && !pp_is_readable(avma))
			return false;
		text_ret[length] = *(const volatile char *)avma;
		if (!text_ret[length])
			break;
	}
	/* The program may be writing it just now. */
	if (memcmp(text_ret, (const void *)pp_process.title_avma, length) != 0)
		return false;
	if (length == TITLE_SIZE)
		while (--length > 0 && text_ret[length] != ' ')
			continue;
	while (length > 0 && text_ret[length - 1] == ' ')
		length--;
	text_ret[length] = 0;
	text_ret[pp_mask_title(text_ret, length)] = 0;
	return true;
}

/* dirname and strtok cut the program's name short in place, which makes no title of it. */
static bool is_programs_name(const char *text)
{
	const char *rest = pp_after(pp_process.arguments.data ?: "", text);

	return rest && (!*rest || *rest == '/' || *rest == ' ');
}

static struct pp_record title_record(void)
{
	return (struct pp_record){ .type = PP_RECORD_TITLE,
				   .time_ns = pp_now_ns(),
				   .title.text = pp_text_bytes(title) };
}

static void look(void)
{
	char text[TITLE_SIZE];

	if (!pp_process.title_avma || !read_first_argument(text))
		return;
	if (is_programs_name(text))
		text[0] = 0;
	if (strcmp(text, title) == 0)
		return;
	pp_format(title, sizeof(title), "%s", text);
	struct pp_record record = title_record();

	changes++;
	changed_ns = record.time_ns;
	pp_sinks_put(&record);
}

void pp_title_look(void)
{
	if (changes < PROMPT_TITLES || pp_now_ns() >= changed_ns + PP_SECOND_NS)
		look();
}

static uint64_t poll(uint64_t now_ns __attribute__((unused)))
{
	pp_title_look();
	return PP_NEVER;
}

static void sink_opened(struct pp_sink *sink)
{
	struct pp_record record = title_record();

	if (title[0])
		pp_sink_put(sink, &record);
}

static void sink_closing(struct pp_sink *sink __attribute__((unused)))
{
	look();
}

/* The parent's sampler may have been changing it. The first round finds it again. */
static void after_fork(void)
{
	title[0] = 0;
	changes = 0;
}

const struct pp_component pp_component_title = { .sampler_after_fork = after_fork,
						 .poll = poll,
						 .sink_opened = sink_opened,
						 .sink_closing = sink_closing };
