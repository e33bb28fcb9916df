#include "format/files/run_names.h"

#include <errno.h>
#include <string.h>

#include "format/stream/stream.h"

#define USER_PREFIX "user"

enum { MAX_ATTEMPTS = 100000, MAX_PID = 1 << 22, MAX_DIGITS = 19 };

/* Writes `before`, at least `width` digits and a NUL. Returns where the NUL is. */
static char *put_number(char *out, const char *before, uint64_t number, unsigned width)
{
	unsigned digits = 1;

	while (*before)
		*out++ = *before++;
	for (uint64_t rest = number / 10; rest > 0 || digits < width; rest /= 10)
		digits++;
	out[digits] = '\0';
	for (unsigned i = digits; i-- > 0; number /= 10)
		out[i] = (char)('0' + number % 10);
	return out + digits;
}

/* Take `before` and the digits after it. Returns how many; if none, `*text` stays. */
static unsigned take_number(const char **text, const char *before, uint64_t *number_ret)
{
	const char *at = *text;
	unsigned digits = 0;

	*number_ret = 0;
	while (*before)
		if (*at++ != *before++)
			return 0;
	for (; digits < MAX_DIGITS && *at >= '0' && *at <= '9'; digits++)
		*number_ret = *number_ret * 10 + (*at++ - '0');
	if (digits > 0)
		*text = at;
	return digits;
}

/* `month` counts from 0. */
static unsigned days_in(unsigned year, unsigned month)
{
	static const uint8_t days[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };
	bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);

	return days[month] + (month == 1 && is_leap);
}

/* In UTC. libc's gmtime would load the time zone, with the host's malloc. */
static char *put_time(char *out, uint64_t seconds)
{
	uint64_t days = seconds / 86400;
	unsigned year = 1970, month = 0;

	while (days >= days_in(year, month)) {
		days -= days_in(year, month);
		month = (month + 1) % 12;
		year += month == 0;
	}
	out = put_number(out, "", year, 4);
	out = put_number(out, "", month + 1, 2);
	out = put_number(out, "", days + 1, 2);
	out = put_number(out, "-", seconds / 3600 % 24, 2);
	out = put_number(out, "", seconds / 60 % 60, 2);
	return put_number(out, "", seconds % 60, 2);
}

long pp_run_make(const struct pp_file_calls *calls, const char *output, uint64_t unix_seconds,
		 uint32_t pid, char *name_ret)
{
	long folder = pp_path_open_folder(calls, output, pp_private_folder_mode(calls->user()));

	if (folder < 0)
		return folder;
	char *end = put_number(put_time(name_ret, unix_seconds), "-", pid, 1);
	long result = calls->make_folder(folder, name_ret, 0700);

	/* Containers and cluster nodes that share a folder can have the same pid in one second. */
	for (unsigned attempt = 2; result == -EEXIST && attempt <= MAX_ATTEMPTS; attempt++) {
		put_number(end, "-", attempt, 1);
		result = calls->make_folder(folder, name_ret, 0700);
	}
	calls->close(folder);
	return result;
}

bool pp_is_run_name(const char *name)
{
	uint64_t number;

	if (take_number(&name, "", &number) != 8 || take_number(&name, "-", &number) != 6 ||
	    take_number(&name, "-", &number) == 0)
		return false;
	take_number(&name, "-", &number);
	return *name == '\0' && number <= MAX_ATTEMPTS;
}

void pp_piece_name(struct pp_piece_id piece, char *name_ret)
{
	char *end = put_number(put_number(name_ret, "", piece.pid, 1), "-", piece.start_ns, 1);

	if (piece.number > 0)
		end = put_number(end, "-", piece.number, 1);
	memcpy(end, PP_STREAM_SUFFIX, sizeof(PP_STREAM_SUFFIX));
}

bool pp_piece_parse_name(const char *name, struct pp_piece_id *piece_ret)
{
	const char *rest = name;
	char again[PP_RUN_NAME_SIZE];

	take_number(&rest, "", &piece_ret->pid);
	take_number(&rest, "-", &piece_ret->start_ns);
	take_number(&rest, "-", &piece_ret->number);
	if (piece_ret->pid == 0 || piece_ret->pid > MAX_PID)
		return false;
	pp_piece_name(*piece_ret, again);
	return strcmp(name, again) == 0;
}

void pp_user_folder_name(uint32_t uid, char *name_ret)
{
	put_number(name_ret, USER_PREFIX "-", uid, 1);
}

uint32_t pp_user_folder_parse_name(const char *name)
{
	const char *rest = name;
	char again[PP_RUN_NAME_SIZE];
	uint64_t uid;

	take_number(&rest, USER_PREFIX "-", &uid);
	pp_user_folder_name((uint32_t)uid, again);
	return strcmp(name, again) == 0 ? (uint32_t)uid : 0;
}
