/* Recording the garbage collections of one V8 isolate. Context: the isolate's thread. */
#ifndef PP_PRELOAD_HOST_RUNTIMES_V8_COLLECTIONS_H
#define PP_PRELOAD_HOST_RUNTIMES_V8_COLLECTIONS_H

/* From now on, if the settings ask for collections. Not during one. */
void pp_v8_collections_listen(void *isolate);

#endif
