/* User objects. The program's references are counted apart from those of graphs, so that it cannot
 * release one that it has given away. All of it needs the lock. */
#ifndef CAIRN_SIM_USER_OBJECT_H
#define CAIRN_SIM_USER_OBJECT_H

#include "api.h"

typedef struct sim_user_object sim_user_object;

drv_result user_object_find(drv_user_object handle, sim_user_object **found);

/* Takes references from the program. The caller then retains the object. */
drv_result user_object_disown(sim_user_object *object, unsigned count);

/* For graphs and executables. */
void user_object_retain(sim_user_object *object);
void user_object_release(sim_user_object *object);

#endif
