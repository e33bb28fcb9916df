#include "preload/signal_safe/state/runtimes.h"

#include "format/text.h"
#include "preload/signal_safe/state/record_queue.h"

struct pp_runtimes pp_runtimes;

void pp_runtime_announce(enum pp_runtime_id runtime, bool describes_itself, const char *version)
{
	pp_queue_put(&(struct pp_record){
		.type = PP_RECORD_RUNTIME,
		.runtime = { .id = runtime, .version = pp_text_bytes(version) } });
	pp_runtimes.announced = runtime;
	pp_runtimes.describes_itself = describes_itself;
}

bool pp_code_file_path(const struct pp_code_file_name *name, char path_ret[PATH_MAX])
{
	return pp_format(path_ret, PATH_MAX, name->is_dump ? "%s/jit-%u.dump" : "%s/perf-%u.map",
			 name->folder, name->pid);
}
