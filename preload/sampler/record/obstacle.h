/*
 * Why a child or the next program will leave no recording, if it leaves none. It is found out at
 * once, since by the time of reading the program's file may be gone. Context: the sampler, which
 * has the rights that the child starts with.
 */
#ifndef PP_PRELOAD_SAMPLER_RECORD_OBSTACLE_H
#define PP_PRELOAD_SAMPLER_RECORD_OBSTACLE_H

#include "format/stream/records.h"

/* For a CHILD or an EXEC record, which may already name an obstacle that its writer saw. */
enum pp_obstacle pp_obstacle_find(const struct pp_record *record);

#endif
