#include "unwind/aarch64/go_frame.h"

bool pp_go_frame_read(const struct pp_go_table *table __attribute__((unused)),
		      const struct pp_go_function *function __attribute__((unused)),
		      uint64_t svma __attribute__((unused)), bool is_exact __attribute__((unused)),
		      struct pp_go_frame *frame_ret __attribute__((unused)))
{
	return false;
}

struct pp_signal_offsets pp_go_signal_offsets(void)
{
	return (struct pp_signal_offsets){ 0 };
}
