/* Prototypes of the driver functions, for code that defines them or links with the simulator. */
#ifndef CAIRN_SIM_EXPORTS_H
#define CAIRN_SIM_EXPORTS_H

#include "api.h"

#define DECLARE_FUNCTION(name, exported, version, parameters) drv_result exported parameters;
DRV_ALL_FUNCTIONS(DECLARE_FUNCTION)

#define DECLARE_PER_THREAD_FORM(exported, suffix, ...) __typeof__(exported) exported##suffix;
DRV_PER_THREAD_FORMS(DECLARE_PER_THREAD_FORM)

#endif
