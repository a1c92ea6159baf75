/* Finds the shared library that is the driver. It is never closed: its callbacks outlive us. */
#ifndef CAIRN_DRIVER_LIBRARY_H
#define CAIRN_DRIVER_LIBRARY_H

#include "cairn.h"

cairn_status library_open(bool simulated, void **library);

/* A plug-in that links cairn statically must outlast dlclose too: our threads, exit handlers and
 * the driver's callbacks run its code. */
void library_keep_own_loaded(void);

bool library_is_simulated(void *library);

/* The driver's own function. Under `cairn run`, dlsym would give a hook. */
void *library_find(void *library, const char *name);

/* Has `cairn run`, if the program is under it, give back its cache, which waits for the device,
 * and cache nothing there until the claim ends. */
void library_claim_room(int device);
void library_end_claim(int device);

#endif
