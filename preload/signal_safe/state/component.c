#include "preload/signal_safe/state/component.h"

const struct pp_service *const pp_services[] = {
#define PP_SERVICE(name) &pp_service_##name,
#include "preload/host/start/components.def"
	NULL
};
