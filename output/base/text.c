#include "output/base/text.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

struct pp_terminal pp_terminal_of(FILE *out)
{
	enum { NARROWEST = 20, USUAL = 80 };
	struct pp_terminal terminal = { .out = out };
	const char *columns = g_getenv("COLUMNS"), *no_color = g_getenv("NO_COLOR");
	struct winsize size;
	guint64 width;

	if (isatty(fileno(out))) {
		terminal.width = ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col
					 ? size.ws_col
					 : USUAL;
		terminal.is_styled =
			!(no_color && *no_color) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
	}
	if (columns && g_ascii_string_to_unsigned(columns, 10, 1, UINT16_MAX, &width, NULL))
		terminal.width = width;
	if (terminal.width > 0)
		terminal.width = MAX(terminal.width, NARROWEST);
	return terminal;
}

/* Controls, and what breaks a line or turns the direction of text around. */
static bool is_harmful(gunichar character)
{
	return g_unichar_iscntrl(character) || (character >= 0x2028 && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

char *pp_text_clean(const char *text)
{
	GString *clean = g_string_sized_new(strlen(text));

	while (*text) {
		gunichar character = g_utf8_get_char_validated(text, -1);

		if (character > 0x10ffff || (character < 0x80 && is_harmful(character))) {
			g_string_append_printf(clean, "\\x%02x", (unsigned char)*text++);
			continue;
		}
		if (is_harmful(character))
			g_string_append_printf(clean, "\\u%04x", character);
		else
			g_string_append_unichar(clean, character);
		text = g_utf8_next_char(text);
	}
	return g_string_free(clean, false);
}

static size_t width_at(const char *text)
{
	gunichar character = g_utf8_get_char(text);

	if (character < 0x80)
		return 1;
	return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

size_t pp_text_width(const char *text)
{
	size_t width = 0;

	for (; *text; text = g_utf8_next_char(text))
		width += width_at(text);
	return width;
}

/* The end of the longest start of `text` that fits in `width`. */
static const char *skip_columns(const char *text, size_t width)
{
	for (; *text && width_at(text) <= width; text = g_utf8_next_char(text))
		width -= width_at(text);
	return text;
}

char *pp_text_shorten(const char *text, size_t width)
{
	size_t whole = pp_text_width(text), dots = MIN(width, 3);

	if (whole <= width)
		return g_strdup(text);
	size_t tail_width = (width - dots) / 2;
	const char *head_end = skip_columns(text, width - dots - tail_width);
	const char *tail = skip_columns(text, whole - tail_width);

	if (pp_text_width(tail) > tail_width)
		tail = g_utf8_next_char(tail);
	return g_strdup_printf("%.*s%.*s%s", (int)(head_end - text), text, (int)dots, "...", tail);
}

void pp_print_wrapped(const struct pp_terminal *terminal, const char *prefix, const char *format,
		      ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *raw = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	g_autofree char *text = pp_text_clean(raw);
	size_t indent = pp_text_width(prefix);
	size_t room = terminal->width > indent ? terminal->width - indent : SIZE_MAX;
	const char *line = text;

	fputs(prefix, terminal->out);
	for (const char *end; *(end = skip_columns(line, room)); line = end + 1) {
		/* A word longer than the line, a path most likely, is left whole to be copied. */
		end = memrchr(line, ' ', end - line + 1) ?: strchr(end, ' ');
		if (!end)
			break;
		fprintf(terminal->out, "%.*s\n%*s", (int)(end - line), line, (int)indent, "");
	}
	fprintf(terminal->out, "%s\n", line);
}

void pp_print_heading(const struct pp_terminal *terminal, const char *title)
{
	fputs(terminal->is_styled ? "\n\033[1m" : "\n", terminal->out);
	pp_print_wrapped(terminal, "", "%s", title);
	if (terminal->is_styled)
		fputs("\033[0m", terminal->out);
}
