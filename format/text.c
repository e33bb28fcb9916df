#include "format/text.h"

#include <stdarg.h>
#include <string.h>

struct text_writer {
	char *at;
	size_t room;
	bool is_cut;
};

static void add(struct text_writer *text, const char *letters, size_t most)
{
	for (; most > 0 && *letters && !text->is_cut; most--) {
		text->is_cut = text->room == 0;
		if (!text->is_cut) {
			*text->at++ = *letters++;
			text->room--;
		}
	}
}

static void add_number(struct text_writer *text, uint64_t value, unsigned base, uint64_t width)
{
	char digits[24] = { 0 };
	size_t first = sizeof(digits) - 1;

	do {
		digits[--first] = "0123456789abcdef"[value % base];
		value /= base;
	} while (first > 0 && (value > 0 || sizeof(digits) - 1 - first < width));
	add(text, digits + first, SIZE_MAX);
}

bool pp_format(char *text_ret, size_t size, const char *format, ...)
{
	struct text_writer text = { text_ret, size - 1, false };
	va_list values;

	va_start(values, format);
	for (; *format; format++) {
		if (*format != '%' || *++format == '%') {
			add(&text, format, 1);
			continue;
		}
		uint64_t width = pp_take_number(&format, 10);
		size_t most = SIZE_MAX;

		if (*format == '.') {
			most = va_arg(values, int);
			format += 2;
		}
		bool is_long = *format == 'l';

		format += is_long;
		if (*format == 's')
			add(&text, va_arg(values, const char *), most);
		else if (is_long)
			add_number(&text, va_arg(values, uint64_t), *format == 'x' ? 16 : 10,
				   width);
		else
			add_number(&text, va_arg(values, unsigned), *format == 'x' ? 16 : 10,
				   width);
	}
	va_end(values);
	*text.at = 0;
	return !text.is_cut;
}

uint64_t pp_take_number(const char **text, unsigned base)
{
	const char *at = *text;
	uint64_t value = 0;

	while (*at == ' ' || *at == '\t')
		at++;
	if (base == 16 && at[0] == '0' && at[1] == 'x')
		at += 2;
	for (;; at++) {
		unsigned digit = *at >= '0' && *at <= '9'   ? *at - '0'
				 : *at >= 'a' && *at <= 'f' ? *at - 'a' + 10
							    : 16;

		if (digit >= base)
			break;
		value = value * base + digit;
	}
	*text = at;
	return value;
}

const char *pp_after(const char *text, const char *prefix)
{
	for (; *prefix; prefix++, text++) {
		if (*text != *prefix)
			return NULL;
	}
	return text;
}

const char *pp_find_after(const char *text, const char *word)
{
	const char *rest = NULL;

	while (*text && !(rest = pp_after(text, word)))
		text++;
	return rest;
}
