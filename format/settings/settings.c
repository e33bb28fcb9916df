#include "format/settings/settings.h"

#include <string.h>

#include "format/dotnet/clr_events.h"

#define SECOND_NS UINT64_C(1000000000)

struct setting_choice {
	const char *name;
	uint64_t value;
};

static bool is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

static struct pp_bytes trimmed(const char *text, size_t size)
{
	for (; size > 0 && is_space(*text); size--)
		text++;
	while (size > 0 && is_space(text[size - 1]))
		size--;
	return (struct pp_bytes){ text, size };
}

static bool is_word(struct pp_bytes text, const char *word)
{
	const char *letters = text.data;

	for (size_t i = 0; i < text.size; i++) {
		if (word[i] !=
		    letters[i] + (letters[i] >= 'A' && letters[i] <= 'Z' ? 'a' - 'A' : 0))
			return false;
	}
	return word[text.size] == 0;
}

static const struct setting_choice *find(struct pp_bytes text, const struct setting_choice *choices)
{
	for (; choices->name; choices++) {
		if (is_word(text, choices->name))
			return choices;
	}
	return NULL;
}

static bool choose(struct pp_bytes text, const struct setting_choice *choices, uint32_t *value_ret)
{
	const struct setting_choice *found = find(text, choices);

	if (found)
		*value_ret = found->value;
	return found;
}

/* Names separated by commas or spaces. Each adds its bits. */
static bool choose_many(struct pp_bytes text, const struct setting_choice *choices, uint32_t *bits)
{
	const char *at = text.data, *end = at + text.size;
	bool has_any = false;

	for (const char *start = at; at <= end; at++) {
		uint32_t value;

		if (at < end && *at != ',' && !is_space(*at))
			continue;
		if (at > start) {
			if (!choose((struct pp_bytes){ start, at - start }, choices, &value))
				return false;
			*bits |= value;
			has_any = true;
		}
		start = at + 1;
	}
	return has_any;
}

/* Takes the digits at the start of `text`, nine at most, and returns how many there were. */
static size_t take_digits(struct pp_bytes *text, uint64_t *value_ret)
{
	const char *digits = text->data;
	size_t count = 0;

	*value_ret = 0;
	for (; count < text->size && count < 9 && digits[count] >= '0' && digits[count] <= '9';
	     count++)
		*value_ret = *value_ret * 10 + (digits[count] - '0');
	*text = (struct pp_bytes){ digits + count, text->size - count };
	return count;
}

static bool parse_count(struct pp_bytes text, uint32_t most, uint32_t *value_ret)
{
	uint64_t value;

	if (!take_digits(&text, &value) || text.size > 0 || value < 1 || value > most)
		return false;
	*value_ret = value;
	return true;
}

/* A number, which may have a fraction, and one of these units. */
static bool parse_quantity(struct pp_bytes text, const struct setting_choice *units,
			   uint64_t *value_ret)
{
	uint64_t whole, fraction = 0, scale = 1;
	size_t digits = take_digits(&text, &whole);

	if (text.size > 0 && *(const char *)text.data == '.') {
		text = (struct pp_bytes){ (const char *)text.data + 1, text.size - 1 };
		for (size_t places = take_digits(&text, &fraction); places > 0; places--, digits++)
			scale *= 10;
	}
	const struct setting_choice *unit = find(trimmed(text.data, text.size), units);

	if (digits == 0 || !unit || whole >= INT64_MAX / unit->value)
		return false;
	// The fraction is unit * fraction / scale, in two parts so that it cannot overflow.
	*value_ret = whole * unit->value + unit->value / scale * fraction +
		     unit->value % scale * fraction / scale;
	return true;
}

static bool parse_duration(struct pp_bytes text, uint64_t *ns_ret)
{
	static const struct setting_choice units[] = {
		{ "", SECOND_NS },	    { "ms", SECOND_NS / 1000 },
		{ "s", SECOND_NS },	    { "m", 60 * SECOND_NS },
		{ "min", 60 * SECOND_NS },  { "h", 3600 * SECOND_NS },
		{ "d", 86400 * SECOND_NS }, { 0 },
	};

	return parse_quantity(text, units, ns_ret);
}

static bool parse_switch(struct pp_bytes text, bool *value_ret)
{
	static const struct setting_choice choices[] = { { "1", 1 },  { "true", 1 }, { "yes", 1 },
							 { "on", 1 }, { "0", 0 },    { "false", 0 },
							 { "no", 0 }, { "off", 0 },  { 0 } };
	const struct setting_choice *found = find(text, choices);

	if (found)
		*value_ret = found->value;
	return found;
}

static bool parse_output(struct pp_settings *settings, struct pp_bytes text)
{
	settings->output = text.data;
	return true;
}

static bool parse_socket_dir(struct pp_settings *settings, struct pp_bytes text)
{
	settings->socket_dir = text.data;
	return true;
}

static bool parse_jitdump_dir(struct pp_settings *settings, struct pp_bytes text)
{
	struct pp_bytes word = trimmed(text.data, text.size);

	settings->no_jitdump = is_word(word, "none") || is_word(word, "off") || is_word(word, "0");
	settings->jitdump_dir = settings->no_jitdump ? NULL : text.data;
	return true;
}

static bool parse_rate(struct pp_settings *settings, struct pp_bytes text)
{
	return parse_count(text, PP_RATE_MAX_HZ, &settings->rate_hz);
}

static bool parse_mode(struct pp_settings *settings, struct pp_bytes text)
{
	static const struct setting_choice choices[] = { { "cpu", PP_MODE_CPU },
							 { "wall", PP_MODE_WALL },
							 { 0 } };

	return choose(text, choices, &settings->mode);
}

static bool parse_engine(struct pp_settings *settings, struct pp_bytes text)
{
	static const struct setting_choice choices[] = { { "auto", PP_ENGINE_AUTO },
							 { "perf", PP_ENGINE_PERF },
							 { "timer", PP_ENGINE_TIMER },
							 { 0 } };

	return choose(text, choices, &settings->engine);
}

static bool parse_unwind(struct pp_settings *settings, struct pp_bytes text)
{
	static const struct setting_choice choices[] = {
		{ "auto", 0 }, { "dwarf", 1 }, { "fp", 2 }, { 0 }
	};

	return choose(text, choices, &settings->unwind);
}

static bool parse_paused(struct pp_settings *settings, struct pp_bytes text)
{
	return parse_switch(text, &settings->paused);
}

static bool parse_async(struct pp_settings *settings, struct pp_bytes text)
{
	return parse_switch(text, &settings->async);
}

static bool parse_heap(struct pp_settings *settings, struct pp_bytes text)
{
	if (!parse_switch(text, &settings->heap))
		return false;
	settings->no_heap = !settings->heap;
	return true;
}

static bool parse_heap_interval(struct pp_settings *settings, struct pp_bytes text)
{
	static const struct setting_choice units[] = {
		{ "", 1 },	    { "b", 1 },	       { "k", 1 << 10 },   { "kb", 1 << 10 },
		{ "kib", 1 << 10 }, { "m", 1 << 20 },  { "mb", 1 << 20 },  { "mib", 1 << 20 },
		{ "g", 1 << 30 },   { "gb", 1 << 30 }, { "gib", 1 << 30 }, { 0 },
	};
	uint64_t bytes;

	if (!parse_quantity(text, units, &bytes) || bytes < 1 || bytes > PP_HEAP_MAX_INTERVAL_BYTES)
		return false;
	settings->heap_interval_bytes = bytes;
	return true;
}

static bool parse_runtimes(struct pp_settings *settings, struct pp_bytes text)
{
	static const struct setting_choice choices[] = {
		{ "auto", UINT32_MAX },
		{ "none", 0 },
		{ "dotnet", 1 << PP_RUNTIME_CORECLR },
		{ "coreclr", 1 << PP_RUNTIME_CORECLR },
		{ "mono", 1 << PP_RUNTIME_MONO },
		{ "java", 1 << PP_RUNTIME_HOTSPOT },
		{ "hotspot", 1 << PP_RUNTIME_HOTSPOT },
		{ "node", 1 << PP_RUNTIME_NODE },
		{ "python", 1 << PP_RUNTIME_CPYTHON },
		{ "cpython", 1 << PP_RUNTIME_CPYTHON },
		{ "php", 1 << PP_RUNTIME_PHP },
		{ "ruby", 1 << PP_RUNTIME_RUBY },
		{ "perl", 1 << PP_RUNTIME_PERL },
		{ "other", 1 << PP_RUNTIME_OTHER },
		{ 0 },
	};

	settings->runtimes = 0;
	return choose_many(text, choices, &settings->runtimes);
}

static bool parse_events(struct pp_settings *settings, struct pp_bytes text)
{
	static const struct setting_choice choices[] = {
		{ "all", PP_EVENTS_TASKS - 1 },
		{ "collections", PP_EVENTS_COLLECTIONS },
		{ "allocations", PP_EVENTS_ALLOCATIONS },
		{ "jit", PP_EVENTS_JIT },
		{ "inlining", PP_EVENTS_INLINING },
		{ "finalizers", PP_EVENTS_FINALIZERS },
		{ "pins", PP_EVENTS_PINS },
		{ "heaps", PP_EVENTS_HEAPS },
		{ "waits", PP_EVENTS_WAITS },
		{ 0 },
	};
	static const struct setting_choice fewer[] = { { "none", 0 },
						       { "minimal", PP_EVENTS_COLLECTIONS },
						       { 0 } };

	settings->events = PP_CLR_DEFAULT_KINDS;
	return choose(text, fewer, &settings->events) ||
	       choose_many(text, choices, &settings->events);
}

static bool parse_rotate(struct pp_settings *settings, struct pp_bytes text)
{
	return parse_duration(text, &settings->rotate_ns) && settings->rotate_ns >= SECOND_NS / 10;
}

static bool parse_keep(struct pp_settings *settings, struct pp_bytes text)
{
	return parse_count(text, PP_KEEP_MAX, &settings->keep);
}

/* Only paths have no `expected`. */
const struct pp_setting pp_settings_table[] = {
	{ "PREPROF_OUTPUT", NULL, parse_output },
	{ "PREPROF_RATE", "a whole number from 1 to 20000", parse_rate },
	{ "PREPROF_MODE", "cpu or wall", parse_mode },
	{ "PREPROF_ENGINE", "auto, perf or timer", parse_engine },
	{ "PREPROF_UNWIND", "auto, dwarf or fp", parse_unwind },
	{ "PREPROF_PAUSED", "1 or 0", parse_paused },
	{ "PREPROF_ASYNC", "1 or 0", parse_async },
	{ "PREPROF_HEAP", "1 or 0", parse_heap },
	{ "PREPROF_HEAP_INTERVAL", "a size from 1 to 1G, such as 4096, 64K or 2M",
	  parse_heap_interval },
	{ "PREPROF_RUNTIMES", "auto, none, or a list of dotnet, mono, java, node, python and other",
	  parse_runtimes },
	{ "PREPROF_GC_EVENTS", "none, minimal, all, or a list of inlining, finalizers and waits",
	  parse_events },
	{ "PREPROF_ROTATE", "a duration of 100ms or more, such as 60s, 5m or 1h", parse_rotate },
	{ "PREPROF_KEEP", "a whole number from 1 to 1000000", parse_keep },
	{ "PREPROF_SOCKET_DIR", NULL, parse_socket_dir },
	{ "PREPROF_JITDUMP", NULL, parse_jitdump_dir },
	{ 0 },
};

struct pp_settings pp_settings_default(void)
{
	return (struct pp_settings){ .output = "preprof.data",
				     .rate_hz = PP_RATE_DEFAULT_HZ,
				     .runtimes = UINT32_MAX,
				     .events = PP_CLR_DEFAULT_KINDS };
}

const char *pp_settings_set(struct pp_settings *settings, const char *variable, const char *value)
{
	const struct pp_setting *setting = pp_settings_table;

	while (setting->variable && strcmp(setting->variable, variable) != 0)
		setting++;
	if (!setting->variable)
		return "unset";
	struct pp_bytes text = pp_text_bytes(value);

	if (setting->expected)
		text = trimmed(value, text.size);
	return text.size == 0 || setting->parse(settings, text) ? NULL : setting->expected;
}

bool pp_settings_duration(const char *text, uint64_t *ns_ret)
{
	return parse_duration(trimmed(text, strlen(text)), ns_ret);
}
