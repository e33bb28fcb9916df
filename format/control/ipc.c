#include "format/control/ipc.h"

static const char magic[14] = "DOTNET_IPC_V1";

/* The keywords that .NET's own client asks of the rundown provider when rundown is simply on. */
static const uint64_t default_rundown_keywords = 0x80020139;

enum pp_ipc_step pp_ipc_next_message(struct pp_bytes bytes, struct pp_ipc_message *message)
{
	struct pp_cursor cursor = pp_cursor_over(bytes.data, bytes.size);

	*message = (struct pp_ipc_message){ .size = PP_IPC_HEADER_SIZE };
	for (size_t i = 0; i < sizeof(magic) && cursor.left > 0; i++) {
		if (pp_cursor_u8(&cursor) != (uint8_t)magic[i])
			return PP_IPC_WRONG_MAGIC;
	}
	uint16_t size = pp_cursor_u16(&cursor);
	uint16_t command = __builtin_bswap16(pp_cursor_u16(&cursor));

	pp_cursor_u16(&cursor);
	if (cursor.failed)
		return PP_IPC_NEEDS_MORE;
	if (size < PP_IPC_HEADER_SIZE)
		return PP_IPC_WRONG_SIZE;
	message->command = command;
	message->size = size;
	message->payload = pp_cursor_take(&cursor, size - PP_IPC_HEADER_SIZE);
	return cursor.failed ? PP_IPC_NEEDS_MORE : PP_IPC_GOT_MESSAGE;
}

static struct pp_cursor payload_of(const struct pp_ipc_message *message)
{
	return pp_cursor_over(message->payload.data, message->payload.size);
}

/* A message being written. Bytes past `room` are counted in `size` but not stored. */
struct ipc_writer {
	uint8_t *out;
	size_t size, room;
};

static void put(struct ipc_writer *writer, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++, writer->size++, value >>= 8) {
		if (writer->size < writer->room)
			writer->out[writer->size] = (uint8_t)value;
	}
}

static struct ipc_writer begin(uint8_t *out, size_t room, enum pp_ipc_command command)
{
	struct ipc_writer writer = { .out = out, .room = room };

	for (size_t i = 0; i < sizeof(magic); i++)
		put(&writer, (uint8_t)magic[i], 1);
	// The size, which finish() fills in; the command set and id; two reserved bytes.
	put(&writer, 0, 2);
	put(&writer, __builtin_bswap16(command), 2);
	put(&writer, 0, 2);
	return writer;
}

static size_t finish(struct ipc_writer *writer)
{
	size_t size = writer->size;

	if (size > writer->room || size > PP_IPC_MAX_SIZE)
		return 0;
	writer->size = sizeof(magic);
	put(writer, size, 2);
	return size;
}

static size_t put_number(uint8_t *out, enum pp_ipc_command command, uint64_t value, size_t size)
{
	struct ipc_writer writer = begin(out, PP_IPC_SHORT_SIZE, command);

	put(&writer, value, size);
	return finish(&writer);
}

size_t pp_ipc_put_command(uint8_t *out, enum pp_ipc_command command)
{
	return put_number(out, command, 0, 0);
}

size_t pp_ipc_put_session(uint8_t *out, enum pp_ipc_command command, uint64_t session)
{
	return put_number(out, command, session, 8);
}

bool pp_ipc_get_session(const struct pp_ipc_message *message, uint64_t *session)
{
	struct pp_cursor cursor = payload_of(message);

	*session = pp_cursor_u64(&cursor);
	return !cursor.failed;
}

size_t pp_ipc_put_error(uint8_t *out, uint32_t code)
{
	return put_number(out, PP_IPC_ERROR, code, 4);
}

uint32_t pp_ipc_get_error(const struct pp_ipc_message *reply)
{
	struct pp_cursor cursor = payload_of(reply);
	uint32_t code = pp_cursor_u32(&cursor);

	if (reply->command == PP_IPC_OK)
		return 0;
	return reply->command == PP_IPC_ERROR && code != 0 ? code : PP_IPC_BAD_ENCODING;
}

static void put_text(struct ipc_writer *writer, const char *text)
{
	size_t units = text && *text ? __builtin_strlen(text) + 1 : 0;

	put(writer, units, 4);
	for (size_t i = 0; i < units; i++)
		put(writer, (uint8_t)text[i], 2);
}

static struct pp_bytes take_text(struct pp_cursor *cursor)
{
	uint64_t units = pp_cursor_u32(cursor);

	if (units == 0)
		return (struct pp_bytes){ 0 };
	struct pp_bytes text = pp_cursor_take(cursor, 2 * (units - 1));

	if (pp_cursor_u16(cursor) != 0)
		pp_cursor_fail(cursor);
	return text;
}

size_t pp_ipc_put_collect(uint8_t *out, size_t room, enum pp_ipc_command command,
			  const struct pp_ipc_collect *collect,
			  const struct pp_ipc_provider *providers, size_t count)
{
	struct ipc_writer writer = begin(out, room, command);

	put(&writer, collect->buffer_mb, 4);
	put(&writer, collect->format, 4);
	if (command == PP_IPC_COLLECT_TRACING4)
		put(&writer, collect->wants_rundown ? default_rundown_keywords : 0, 8);
	else if (command >= PP_IPC_COLLECT_TRACING2)
		put(&writer, collect->wants_rundown, 1);
	if (command >= PP_IPC_COLLECT_TRACING3)
		put(&writer, collect->wants_stacks, 1);
	put(&writer, count, 4);
	for (size_t i = 0; i < count; i++) {
		put(&writer, providers[i].keywords, 8);
		put(&writer, providers[i].level, 4);
		put_text(&writer, providers[i].name);
		put_text(&writer, providers[i].arguments);
	}
	return finish(&writer);
}

bool pp_ipc_next_provider(struct pp_cursor *providers, struct pp_ipc_wide_provider *provider)
{
	provider->keywords = pp_cursor_u64(providers);
	provider->level = pp_cursor_u32(providers);
	provider->name = take_text(providers);
	provider->arguments = take_text(providers);
	return !providers->failed;
}

bool pp_ipc_get_collect(const struct pp_ipc_message *message, struct pp_ipc_collect *collect,
			struct pp_cursor *providers)
{
	struct pp_cursor cursor = payload_of(message);
	uint16_t command = message->command;

	if (command < PP_IPC_COLLECT_TRACING || command > PP_IPC_COLLECT_TRACING4)
		return false;
	collect->buffer_mb = pp_cursor_u32(&cursor);
	collect->format = pp_cursor_u32(&cursor);
	collect->wants_rundown =
		command == PP_IPC_COLLECT_TRACING ||
		pp_cursor_uint(&cursor, command == PP_IPC_COLLECT_TRACING4 ? 8 : 1) != 0;
	collect->wants_stacks = command < PP_IPC_COLLECT_TRACING3 || pp_cursor_u8(&cursor) != 0;

	uint32_t count = pp_cursor_u32(&cursor);

	*providers = cursor;
	for (uint32_t i = 0; i < count; i++) {
		struct pp_ipc_wide_provider provider;

		if (!pp_ipc_next_provider(&cursor, &provider) || provider.name.size == 0)
			return false;
	}
	// The runtime ignores what follows the last provider, so clients may rely on that.
	providers->left -= cursor.left;
	return !cursor.failed;
}

bool pp_ipc_narrow(struct pp_bytes text, char *out, size_t room)
{
	struct pp_cursor cursor = pp_cursor_over(text.data, text.size);

	if (text.size / 2 >= room)
		return false;
	while (cursor.left > 0) {
		uint16_t unit = pp_cursor_u16(&cursor);

		if (unit == 0 || unit > 0x7f)
			return false;
		*out++ = (char)unit;
	}
	*out = '\0';
	return true;
}

size_t pp_ipc_put_enable_jitdump(uint8_t *out)
{
	enum { JITDUMP_ALONE = 2 };

	return put_number(out, PP_IPC_ENABLE_PERF_MAP, JITDUMP_ALONE, 4);
}

bool pp_ipc_get_runtime_version(const struct pp_ipc_message *reply, char *out, size_t room)
{
	struct pp_cursor cursor = payload_of(reply);

	// The payload's version, the pid and a cookie; the command, system, CPU and assembly.
	pp_cursor_take(&cursor, 4 + 8 + 16);
	for (int i = 0; i < 4; i++)
		take_text(&cursor);
	struct pp_bytes version = take_text(&cursor);

	return reply->command == PP_IPC_OK && !cursor.failed && pp_ipc_narrow(version, out, room);
}

size_t pp_ipc_put_status(uint8_t *out, const struct pp_ipc_status *status)
{
	struct ipc_writer writer = begin(out, PP_IPC_SHORT_SIZE, PP_IPC_OK);

	put(&writer, status->pid, 4);
	put(&writer, status->rate_hz, 4);
	put(&writer, status->mode, 1);
	put(&writer, status->is_paused, 1);
	put(&writer, status->captures, 1);
	put(&writer, status->max_captures, 1);
	return finish(&writer);
}

bool pp_ipc_get_status(const struct pp_ipc_message *reply, struct pp_ipc_status *status)
{
	struct pp_cursor cursor = payload_of(reply);

	status->pid = pp_cursor_u32(&cursor);
	status->rate_hz = pp_cursor_u32(&cursor);
	status->mode = pp_cursor_u8(&cursor);
	status->is_paused = pp_cursor_u8(&cursor);
	status->captures = pp_cursor_u8(&cursor);
	status->max_captures = pp_cursor_u8(&cursor);
	return reply->command == PP_IPC_OK && !cursor.failed;
}
