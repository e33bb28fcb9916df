#include "format/files/maps.h"

#include "format/text.h"

void pp_mapped_set_name(struct pp_mapped *mapped, char *name)
{
	static const char deleted[] = " (deleted)";
	const size_t deleted_length = sizeof(deleted) - 1;
	size_t length = __builtin_strlen(name);

	mapped->name = name;
	mapped->path = name[0] == '/' && name[1] != '/' ? name : NULL; /* perf says //anon */
	mapped->is_deleted =
		length > deleted_length && pp_after(name + length - deleted_length, deleted);
	if (mapped->is_deleted)
		name[length - deleted_length] = 0;
}

/* "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE NAME" */
struct pp_mapped pp_mapped_parse(char *line)
{
	struct pp_mapped mapped = { 0 };
	const char *at = line;

	mapped.start_avma = pp_take_number(&at, 16);
	at += *at == '-';
	mapped.end_avma = pp_take_number(&at, 16);
	for (at += *at == ' '; *at && *at != ' '; at++)
		mapped.is_executable |= *at == 'x';
	mapped.offset = pp_take_number(&at, 16);
	mapped.major = pp_take_number(&at, 16);
	at += *at == ':';
	mapped.minor = pp_take_number(&at, 16);
	mapped.inode = pp_take_number(&at, 10);
	while (*at == ' ')
		at++;
	pp_mapped_set_name(&mapped, line + (at - line));
	return mapped;
}
