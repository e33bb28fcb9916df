/* What the kernel tells the outside sampler: lines of /proc, and perf's records. */
#include <stdlib.h>

#include "format/wall/blocked_call.h"
#include "outside/perf/records.h"
#include "outside/proc/task.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct pp_perf_record record;
	g_autofree char *line = g_strndup((const char *)data, size);
	struct pp_task_stat stat;

	pp_perf_record_parse((struct pp_bytes){ data, size }, &record);
	if (record.news == PP_PERF_SAMPLE && record.stack.size > 0 &&
	    record.stack.bytes + record.stack.size > data + size)
		abort();
	if (pp_task_stat_parse(line, &stat) && !memchr(stat.name, 0, sizeof(stat.name)))
		abort();
	pp_blocked_call_parse(line);
	if (strlen(pp_mapped_parse(line).name) > size)
		abort();
	return 0;
}
