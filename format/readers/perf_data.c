#include "format/readers/perf_data.h"

#include <limits.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

/* perf refuses attributes that are larger than its own, so the size is that of Linux 4.1. */
enum { ATTR_SIZE = PERF_ATTR_SIZE_VER5, BUILD_ID_ROOM = 20 };

/* perf's HEADER_ARCH and HEADER_EVENT_DESC: bits that say which sections follow the records. */
enum { FEATURE_ARCH = 6, FEATURE_EVENT_DESC = 12 };

struct perf_data_section {
	uint64_t offset, size;
};

struct perf_data_head {
	struct perf_data_header {
		char magic[8];
		uint64_t header_size, event_size;
		struct perf_data_section events, data, event_types;
		uint64_t features[4];
	} file;
	struct perf_data_event {
		uint8_t attr[ATTR_SIZE];
		struct perf_data_section ids;
	} event;
};

struct perf_data_event_description {
	uint32_t count, attr_size;
	uint8_t attr[ATTR_SIZE];
	uint32_t id_count, name_size;
	char name[64];
};

struct perf_data_string {
	uint32_t size;
	char text[64];
};

void pp_perf_data_begin(FILE *out)
{
	fwrite(&(struct perf_data_head){ 0 }, sizeof(struct perf_data_head), 1, out);
}

/* Every record but a sample ends with a padded text and its id. */
static void put_record(FILE *out, uint32_t type, uint16_t misc, struct pp_bytes fields,
		       const char *text, struct pp_perf_id id)
{
	static const char zeros[8];
	size_t length = strnlen(text, PATH_MAX - 1), padding = 8 - length % 8;
	struct perf_event_header header = { type, misc, 0 };

	header.size = sizeof(header) + 8 + fields.size + length + padding + sizeof(id);
	fwrite(&header, sizeof(header), 1, out);
	fwrite((uint32_t[]){ id.pid, id.tid }, 8, 1, out);
	fwrite(fields.data, 1, fields.size, out);
	fwrite(text, 1, length, out);
	fwrite(zeros, 1, padding, out);
	fwrite(&id, sizeof(id), 1, out);
}

void pp_perf_data_name_thread(FILE *out, struct pp_perf_id id, const char *name)
{
	put_record(out, PERF_RECORD_COMM, 0, (struct pp_bytes){ "", 0 }, name, id);
}

void pp_perf_data_map(FILE *out, struct pp_perf_id id, const struct pp_perf_mapping *mapping)
{
	struct {
		uint64_t avma, size, file_offset;
		uint8_t build_id_size, reserved[3], build_id[BUILD_ID_ROOM];
		uint32_t protection, flags;
	} fields = { .avma = mapping->avma,
		     .size = mapping->size,
		     .file_offset = mapping->file_offset,
		     .protection = PROT_READ | PROT_EXEC,
		     .flags = MAP_PRIVATE };
	uint16_t misc = PERF_RECORD_MISC_USER;

	if (mapping->build_id.size > 0 && mapping->build_id.size <= BUILD_ID_ROOM) {
		misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		fields.build_id_size = mapping->build_id.size;
		memcpy(fields.build_id, mapping->build_id.data, mapping->build_id.size);
	}
	put_record(out, PERF_RECORD_MMAP2, misc, (struct pp_bytes){ &fields, sizeof(fields) },
		   mapping->path, id);
}

void pp_perf_data_sample(FILE *out, struct pp_perf_id id, uint64_t weight_ns, uint64_t avma,
			 const uint64_t *addresses, size_t count)
{
	struct {
		struct perf_event_header header;
		uint64_t ip;
		struct pp_perf_id id;
		uint64_t period, chain_length, context;
	} sample = {
		{ PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof(sample) + 8 * count },
		avma,
		id,
		weight_ns,
		count + 1,
		PERF_CONTEXT_USER,
	};

	fwrite(&sample, sizeof(sample), 1, out);
	fwrite(addresses, 8, count, out);
}

/* At `offset`: a table with a section for each feature, in the order of their bits, then those. */
static void put_features(FILE *out, uint64_t offset, const char *arch,
			 const struct perf_data_event_description *description)
{
	struct perf_data_string string = { .size = sizeof(string.text) };

	offset += (arch ? 2 : 1) * sizeof(struct perf_data_section);
	const struct perf_data_section of_arch = { offset, arch ? sizeof(string) : 0 };
	const struct perf_data_section of_event = { offset + of_arch.size, sizeof(*description) };

	if (arch)
		fwrite(&of_arch, sizeof(of_arch), 1, out);
	fwrite(&of_event, sizeof(of_event), 1, out);
	if (arch) {
		snprintf(string.text, sizeof(string.text), "%s", arch);
		fwrite(&string, sizeof(string), 1, out);
	}
	fwrite(description, sizeof(*description), 1, out);
}

bool pp_perf_data_finish(FILE *out, const char *event_name, uint32_t rate_hz, const char *arch)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = ATTR_SIZE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_freq = rate_hz,
		.freq = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
		.exclude_kernel = 1, // or perf warns that it cannot read the kernel's symbols
		.exclude_hv = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.sample_id_all = 1,
		.use_clockid = 1, // `perf inject --jit` takes no other clock
		.clockid = CLOCK_MONOTONIC,
	};
	struct perf_data_event_description description = { .count = 1,
							   .attr_size = ATTR_SIZE,
							   .name_size = sizeof(description.name) };
	off_t end = ftello(out);
	struct perf_data_head head = { .file = {
					       .magic = { 'P', 'E', 'R', 'F', 'I', 'L', 'E', '2' },
					       .header_size = sizeof(head.file),
					       .event_size = sizeof(head.event),
					       .events = { sizeof(head.file), sizeof(head.event) },
					       .data = { sizeof(head), end - sizeof(head) },
					       .features = { 1 << FEATURE_EVENT_DESC |
							     (arch ? 1 << FEATURE_ARCH : 0) },
				       } };

	memcpy(head.event.attr, &attr, ATTR_SIZE);
	memcpy(description.attr, &attr, ATTR_SIZE);
	snprintf(description.name, sizeof(description.name), "%s", event_name);
	put_features(out, end, arch, &description);
	if (end < 0 || fseeko(out, 0, SEEK_SET) != 0)
		return false;
	fwrite(&head, sizeof(head), 1, out);
	return true;
}
