/*
 * Moving the sampler to the root directory and the namespaces of its model. That takes
 * capabilities, so it comes before the model's credentials are assumed. Context: the sampler.
 */
#ifndef PP_PRELOAD_SAMPLER_RIGHTS_SURROUNDINGS_H
#define PP_PRELOAD_SAMPLER_RIGHTS_SURROUNDINGS_H

#include <stdbool.h>

#include "format/common.h"

enum pp_following { PP_FOLLOWED, PP_CANNOT_SEE /* there is no /proc */, PP_CANNOT_FOLLOW };

/* Without `checks_namespaces` only the root is compared, which costs a fifth as much. */
enum pp_following pp_surroundings_follow(bool checks_namespaces);

#endif
