/* Filling in pp_process. Context: the constructor. */
#ifndef PP_PRELOAD_HOST_START_IMAGE_H
#define PP_PRELOAD_HOST_START_IMAGE_H

#include "format/common.h"

/* Take in the settings and find the run. If that fails, says why and returns false. */
bool pp_image_describe(int argc, char **argv);

#endif
