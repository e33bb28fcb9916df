/*
 * Where one process image has its code: the executable mappings, and the ELF objects behind those
 * that walks have met. Times are CLOCK_MONOTONIC.
 */
#ifndef PP_OUTSIDE_SPACE_CODE_MAP_H
#define PP_OUTSIDE_SPACE_CODE_MAP_H

#include "outside/space/binary.h"

struct pp_code_module {
	struct pp_loaded_binary *binary;
	uint64_t bias, since_ns;
	struct pp_object object;
	bool wants_tables, has_sought_tables; /* those that only its file has */
	bool was_examined;		      /* the owner has looked for an interpreter in it */
	unsigned mappings;		      /* how many lead to it */
};

struct pp_code_mapping {
	struct pp_mapped mapped; /* its name is a GRefString */
	uint64_t header_avma, since_ns;
	struct pp_code_module *module; /* NULL until it is needed, and if it is no ELF object */
	bool was_opened;
};

struct pp_code_map_listener {
	void (*module_found)(const struct pp_code_module *module, void *context);
	void (*module_gone)(const struct pp_code_module *module, uint64_t time_ns, void *context);
	void *context;
};

struct pp_code_map {
	GArray *mappings;    /* struct pp_code_mapping, by address */
	GPtrArray *modules;  /* struct pp_code_module */
	uint32_t generation; /* as for a struct pp_target */
	pid_t tid;	     /* the owner keeps it that of a thread that lives */

	/* Private. */
	int process_fd;
	struct pp_loaded_binaries *binaries;
	struct pp_code_map_listener listener;
	uint64_t read_ns, reading_ns; /* when /proc was last read, and how long that took */
};

/* It is empty. `process_fd` is borrowed. */
struct pp_code_map *pp_code_map_new(int process_fd, pid_t tid, struct pp_loaded_binaries *binaries,
				    struct pp_code_map_listener listener);

/* Tells the listener nothing. */
void pp_code_map_free(struct pp_code_map *map);

/* Executable memory lies there from this time on, in place of whatever did. */
void pp_code_map_add(struct pp_code_map *map, const struct pp_mapped *mapped, uint64_t time_ns);

/* For the empty map of a forked child. */
void pp_code_map_inherit(struct pp_code_map *map, const struct pp_code_map *parent);

/* Take the mappings as they are now. Returns whether any has changed. */
bool pp_code_map_read(struct pp_code_map *map);

/* The same, unless such reading would then take more than one part in `parts` of the time. */
bool pp_code_map_read_within(struct pp_code_map *map, unsigned parts);

/* NULL if no executable memory is known there. */
const struct pp_code_mapping *pp_code_map_mapping(const struct pp_code_map *map, uint64_t avma);

/* The object that has its code there, or its data once its code has been met; else NULL. */
struct pp_code_module *pp_code_map_module(struct pp_code_map *map, uint64_t avma);

/* Load the tables of the modules that want them. True if there were any: walk again. */
bool pp_code_map_load_tables(struct pp_code_map *map);

/* Whether the process still has those modules that these frames lie in. One system call. */
bool pp_code_map_is_current(struct pp_code_map *map, const uint64_t *frames, uint32_t depth);

struct pp_record pp_code_module_record(const struct pp_code_module *module);

#endif
