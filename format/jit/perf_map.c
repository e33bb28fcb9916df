#include "format/jit/perf_map.h"

static bool is_blank(uint8_t c)
{
	return c == ' ' || c == '\t';
}

static void skip_blanks(struct pp_cursor *line)
{
	while (line->left > 0 && is_blank(*line->at))
		pp_cursor_u8(line);
}

static int digit_value(uint8_t c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	c |= 'a' - 'A';
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

/* A number and the blanks around it. The line fails unless a blank follows. */
static uint64_t read_number(struct pp_cursor *line)
{
	uint64_t value = 0;

	skip_blanks(line);
	if (line->left > 2 && line->at[0] == '0' && (line->at[1] == 'x' || line->at[1] == 'X'))
		pp_cursor_take(line, 2);
	for (uint8_t c = pp_cursor_u8(line); !line->failed;) {
		if (digit_value(c) < 0 || value >> 60)
			break;
		value = value << 4 | digit_value(c);
		c = pp_cursor_u8(line);
		if (is_blank(c)) {
			skip_blanks(line);
			return value;
		}
	}
	pp_cursor_fail(line);
	return 0;
}

static bool read_line(struct pp_cursor line, struct pp_record *record_ret)
{
	if (line.left >= 3 && line.at[0] == 0xef && line.at[1] == 0xbb && line.at[2] == 0xbf)
		pp_cursor_take(&line, 3); // a byte order mark
	while (line.left > 0 && line.at[line.left - 1] == '\r')
		line.left--;
	uint64_t avma = read_number(&line);
	uint64_t size = read_number(&line);

	if (line.left == 0 || avma + size <= avma)
		return false;
	*record_ret = (struct pp_record){
		.type = PP_RECORD_CODE_LOAD,
		.code = { .avma = avma, .size = size, .name = { line.at, line.left } },
	};
	return true;
}

bool pp_perf_map_next(struct pp_cursor *input, bool is_whole, struct pp_record *record_ret)
{
	while (input->left > 0) {
		size_t length = 0;

		while (length < input->left && input->at[length] != '\n')
			length++;
		if (length == input->left && !is_whole)
			return false;
		struct pp_cursor line = pp_cursor_split(input, length);

		pp_cursor_take(input, input->left > 0);
		if (read_line(line, record_ret))
			return true;
	}
	return false;
}
