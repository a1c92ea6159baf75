/* How `cairn run` tells the drop-in what to do. The limit is CAIRN_LIMIT. */
#ifndef CAIRN_PRELOAD_ENVIRONMENT_H
#define CAIRN_PRELOAD_ENVIRONMENT_H

/* These two are on when they are 1. */
#define RUN_STATS "CAIRN_RUN_STATS"
#define RUN_NO_ZERO "CAIRN_RUN_NO_ZERO"

/* The id of the process that the command became. */
#define RUN_PROCESS "CAIRN_RUN_PROCESS"

#endif
