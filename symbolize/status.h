/* What a binary's symbols lack, and how the user can get it. */
#ifndef PP_SYMBOLIZE_STATUS_H
#define PP_SYMBOLIZE_STATUS_H

#include "symbolize/binary.h"

/* pp_binary_load must have been called. The strings last as long as the symbolizer. */
struct pp_symbols_status pp_describe_symbols(const struct pp_binary *binary);

#endif
