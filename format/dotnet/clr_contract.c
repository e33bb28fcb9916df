#include "format/dotnet/clr_contract.h"

/* Take the rest of a string whose opening quote has been read. Returns whether it is `wanted`. */
static bool take_string(struct pp_cursor *json, const char *wanted)
{
	bool is_same = true;

	for (uint8_t byte; (byte = pp_cursor_u8(json)) != '"' && !json->failed;) {
		if (byte == '\\')
			pp_cursor_u8(json);
		is_same = is_same && *wanted != '\0' && (uint8_t)*wanted++ == byte;
	}
	return is_same && *wanted == '\0';
}

static uint8_t take_token(struct pp_cursor *json)
{
	uint8_t byte;

	do
		byte = pp_cursor_u8(json);
	while (byte <= ' ' && !json->failed);
	return byte;
}

/*
 * `json` starts with an object: find `key` among its own members, not those of nested values.
 * Returns a cursor at the key's value, or a failed one.
 */
static struct pp_cursor member(struct pp_cursor json, const char *key)
{
	size_t depth = take_token(&json) == '{';
	bool follows_key = false;

	while (depth > 0 && !json.failed) {
		uint8_t token = take_token(&json);

		if (token == ':' && follows_key)
			return json;
		follows_key = token == '"' && take_string(&json, key) && depth == 1;
		depth += token == '{' || token == '[';
		depth -= token == '}' || token == ']';
	}
	pp_cursor_fail(&json);
	return json;
}

/* A value is a number, or a list that starts with one, such as [112, "pointer"] and [[3], ...]. */
static bool read_number(struct pp_cursor json, uint32_t *number)
{
	uint8_t byte;
	size_t digits = 0;

	do
		byte = take_token(&json);
	while (byte == '[');
	for (*number = 0; byte >= '0' && byte <= '9'; byte = pp_cursor_u8(&json), digits++) {
		*number = *number * 10 + (byte - '0');
		if (*number > PP_CLR_LARGEST_OFFSET)
			return false;
	}
	return digits > 0 && !json.failed;
}

/* The first version of the Thread contract is the number 1 until .NET 10, and then "c1". */
static bool read_version(struct pp_cursor json, struct pp_clr_contract *contract)
{
	uint32_t number;

	if (read_number(json, &number)) {
		contract->link_target = contract->next_link;
		return number == 1;
	}
	contract->link_target = 0;
	return take_token(&json) == '"' && take_string(&json, "c1") && !json.failed;
}

bool pp_clr_contract_parse(struct pp_bytes json, struct pp_clr_contract *contract)
{
	struct pp_cursor all = pp_cursor_over(json.data, json.size);
	struct pp_cursor types = member(all, "types"), thread = member(types, "Thread");

	return read_number(member(member(all, "globals"), "ThreadStore"), &contract->store_index) &&
	       read_number(member(member(types, "ThreadStore"), "FirstThreadLink"),
			   &contract->first_link) &&
	       read_number(member(thread, "LinkNext"), &contract->next_link) &&
	       read_number(member(thread, "OSId"), &contract->os_id) &&
	       read_number(member(thread, "State"), &contract->state) &&
	       read_number(member(thread, "PreemptiveGCDisabled"), &contract->is_cooperative) &&
	       read_version(member(member(all, "contracts"), "Thread"), contract);
}
