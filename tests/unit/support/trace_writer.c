#include "tests/unit/support/trace_writer.h"

#include <string.h>

#include "format/stream/encode.h"

static void put(GByteArray *bytes, uint64_t value, size_t size)
{
	g_byte_array_append(bytes, (const uint8_t *)&value, size);
}

static void put_leb(GByteArray *bytes, uint64_t value)
{
	uint8_t coded[10];

	g_byte_array_append(bytes, coded, pp_put_uleb(coded, value) - coded);
}

static GByteArray *vpack(const char *layout, va_list values)
{
	GByteArray *bytes = g_byte_array_new();

	for (; *layout; layout++) {
		if (*layout == 's') {
			glong count;
			g_autofree gunichar2 *units = g_utf8_to_utf16(va_arg(values, const char *),
								      -1, NULL, &count, NULL);

			g_byte_array_append(bytes, (const uint8_t *)units, 2 * count + 2);
		} else if (*layout == 't' || *layout == 'v') {
			const char *text = va_arg(values, const char *);

			if (*layout == 't')
				put(bytes, strlen(text), 2);
			else
				put_leb(bytes, strlen(text));
			g_byte_array_append(bytes, (const uint8_t *)text, strlen(text));
		} else if (*layout == 'b') {
			g_autoptr(GByteArray) inner = va_arg(values, GByteArray *);

			put(bytes, inner->len, 4);
			g_byte_array_append(bytes, inner->data, inner->len);
		} else if (*layout == 'u') {
			put_leb(bytes, va_arg(values, uint64_t));
		} else if (*layout == '8') {
			put(bytes, va_arg(values, uint64_t), 8);
		} else {
			put(bytes, va_arg(values, unsigned), *layout - '0');
		}
	}
	return bytes;
}

GByteArray *pp_trace_pack(const char *layout, ...)
{
	va_list values;

	va_start(values, layout);
	GByteArray *bytes = vpack(layout, values);

	va_end(values);
	return bytes;
}

static void put_object(GByteArray *file, const char *name, uint32_t version, GByteArray *body)
{
	put(file, 0x010505, 3);
	put(file, version, 4);
	put(file, version, 4);
	put(file, strlen(name), 4);
	g_byte_array_append(file, (const uint8_t *)name, strlen(name));
	put(file, 6, 1);
	if (!g_str_equal(name, "Trace")) {
		put(file, body->len, 4);
		put(file, 0, -file->len % 4);
	}
	g_byte_array_append(file, body->data, body->len);
	put(file, 6, 1);
	g_byte_array_unref(body);
}

enum { TRACE_6 = 1, EVENTS_6, METADATA_6, STACKS_6 = 5, THREADS_6, UNKNOWN_6 = 99 };

/* A thread's index in format 6 is not its id. */
enum { FIRST_INDEX = 500 };

static void put_block_6(GByteArray *file, uint32_t kind, GByteArray *body)
{
	put(file, kind << 24 | body->len, 4);
	g_byte_array_append(file, body->data, body->len);
	g_byte_array_unref(body);
}

/* Append `row` to `block` after its size. Takes `row`, and returns `block`. */
static GByteArray *with_row(GByteArray *block, GByteArray *row)
{
	put(block, row->len, 2);
	g_byte_array_append(block, row->data, row->len);
	g_byte_array_unref(row);
	return block;
}

static void begin_6(GByteArray *file)
{
	static const char start[] = "Nettrace\0\0\0\0\6\0\0\0\1\0\0\0";

	g_byte_array_append(file, (const uint8_t *)start, sizeof(start) - 1);
	put_block_6(file, TRACE_6,
		    pp_trace_pack("222222228844vvvv", 2024, 1, 1, 1, 0, 0, 0, 0,
				  (uint64_t)PP_TRACE_START_US, UINT64_C(1000000), 8, 2, "Machine",
				  "m", "ProcessId", "77"));
	put_block_6(file, UNKNOWN_6, pp_trace_pack("4", 1));
}

/* The type has a field and a level before its version, and the event has a list of labels. */
static void put_event_6(struct pp_trace_writer *writer, uint64_t ticks, const char *provider,
			uint64_t id, GByteArray *payload)
{
	uint64_t type = writer->types, index = FIRST_INDEX + writer->tid, zero = 0;
	uint64_t sequence = writer->sequences[writer->tid];
	GByteArray *block = pp_trace_pack("2288", 20, !writer->is_plain, ticks, ticks);
	g_autoptr(GByteArray) header =
		writer->is_plain ? pp_trace_pack("4448844844", 48 + payload->len, (unsigned)type,
						 (unsigned)sequence, index, index, 0,
						 writer->stack_id, ticks, 1, payload->len)
				 : pp_trace_pack("1uuuuuuuuu", 0x9f, type, sequence - 1, index,
						 zero, index, (uint64_t)writer->stack_id, ticks,
						 UINT64_C(300), (uint64_t)payload->len);

	put_block_6(writer->bytes, THREADS_6,
		    with_row(g_byte_array_new(),
			     pp_trace_pack("u1vv1v1u1u", index, 4, "key", "value", 1, "worker", 2,
					   (uint64_t)writer->pid, 3, (uint64_t)writer->tid)));
	put_block_6(writer->bytes, METADATA_6,
		    with_row(pp_trace_pack("2", 0),
			     pp_trace_pack("uvuv22v121111", type, provider, id, writer->name, 1, 3,
					   "f", 9, 4, 8, 4, 9, 0)));
	g_byte_array_append(block, header->data, header->len);
	put_block_6(writer->bytes, EVENTS_6,
		    g_byte_array_append(block, payload->data, payload->len));
	g_byte_array_unref(payload);
}

struct pp_trace_writer pp_trace_begin(uint32_t version)
{
	static const char start[] = "Nettrace\x14\0\0\0!FastSerialization.1";
	struct pp_trace_writer writer = { .bytes = g_byte_array_new(),
					  .version = version,
					  .pid = PP_TRACE_PID,
					  .name = "",
					  .tid = 1 };

	if (version == 6) {
		begin_6(writer.bytes);
		return writer;
	}
	g_byte_array_append(writer.bytes, (const uint8_t *)start, sizeof(start) - 1);
	put_object(writer.bytes, "Trace", version,
		   pp_trace_pack("22222222884444", 2024, 1, 1, 1, 0, 0, 0, 0,
				 (uint64_t)PP_TRACE_START_US, UINT64_C(1000000), 8, PP_TRACE_PID, 2,
				 1000000));
	return writer;
}

static GByteArray *event_block(const struct pp_trace_writer *writer, uint32_t type, uint64_t ticks,
			       GByteArray *payload)
{
	uint32_t sequence = type ? writer->sequences[writer->tid] : 0;
	uint64_t tid = writer->tid, zero = 0;
	GByteArray *block = pp_trace_pack("2288", 20, !writer->is_plain, ticks, ticks);

	if (writer->is_plain) {
		g_autoptr(GByteArray) header = pp_trace_pack(
			"4448844888884", 76 + payload->len, type, sequence, tid, tid, 0,
			writer->stack_id, ticks, zero, zero, zero, zero, payload->len);

		g_byte_array_append(block, header->data, header->len);
	} else {
		const uint64_t fields[] = { type, sequence - (type != 0), tid,	 0,
					    tid,  writer->stack_id,	  ticks, payload->len };

		put(block, 0x8f, 1);
		for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
			put_leb(block, fields[i]);
	}
	g_byte_array_append(block, payload->data, payload->len);
	put(block, 0, writer->is_plain ? -payload->len % 4 : 0);
	g_byte_array_unref(payload);
	return block;
}

void pp_trace_event(struct pp_trace_writer *writer, uint64_t time_us, const char *provider,
		    uint32_t id, const char *layout, ...)
{
	uint64_t ticks = PP_TRACE_START_US + time_us;
	uint32_t type = ++writer->types;
	va_list values;

	va_start(values, layout);
	GByteArray *payload = vpack(layout, values);

	va_end(values);
	writer->sequences[writer->tid]++;
	if (writer->version == 6)
		return put_event_6(writer, ticks, provider, id, payload);
	put_object(writer->bytes, "MetadataBlock", 2,
		   event_block(writer, 0, ticks,
			       pp_trace_pack("4s4s8444", type, provider, id, "", UINT64_C(0), 0, 4,
					     0)));
	put_object(writer->bytes, "EventBlock", 2, event_block(writer, type, ticks, payload));
}

void pp_trace_stack(struct pp_trace_writer *writer, const uint64_t *addresses, size_t count)
{
	writer->stack_id = ++writer->stacks;
	GByteArray *block = pp_trace_pack("444", writer->stack_id, 1, (unsigned)count * 8);

	g_byte_array_append(block, (const uint8_t *)addresses, count * 8);
	if (writer->version == 6)
		put_block_6(writer->bytes, STACKS_6, block);
	else
		put_object(writer->bytes, "StackBlock", 2, block);
}

GBytes *pp_trace_end(struct pp_trace_writer *writer)
{
	put(writer->bytes, writer->version == 6 ? 0 : 1, writer->version == 6 ? 4 : 1);
	return g_byte_array_free_to_bytes(g_steal_pointer(&writer->bytes));
}
