#include "preload/service.h"

const struct pp_service *const pp_services[] = {
#define PP_SERVICE(name) &pp_service_##name,
#include "preload/services.def"
	NULL
};
