/* Any bytes as a seccomp filter, which the library reads before the kernel has checked it. */
#include <stdlib.h>
#include <string.h>

#include "preload/signal_safe/pure/bpf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t count = PP_MIN(size / sizeof(struct sock_filter), BPF_MAXINSNS);
	struct sock_filter *code = calloc(count + !count, sizeof(*code));
	const struct sock_fprog filter = { count, memcpy(code, data, count * sizeof(*code)) };
	const long arguments[6] = { 0, 1, -1, INT32_MIN, INT64_MAX, (long)size };

	pp_bpf_run(&filter, (long)size % 8, arguments);
	pp_bpf_may_kill_thread(&filter);
	free(code);
	return 0;
}
