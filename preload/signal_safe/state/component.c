#include "preload/signal_safe/state/component.h"

const struct pp_component *const pp_components[] = {
#define PP_COMPONENT(name) &pp_component_##name,
#include "preload/host/start/components.def"
	NULL
};
