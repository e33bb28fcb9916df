#include "preload/signal_safe/state/component.h"

static const struct pp_component *const none[] = { NULL };

const struct pp_component *const *pp_components = none;
