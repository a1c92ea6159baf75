/* The program's captures. Each keeps the gate closed until it ends, or its stream or context does.
 */
#ifndef CAIRN_PRELOAD_CAPTURES_H
#define CAIRN_PRELOAD_CAPTURES_H

/* Ends the captures of contexts that are known to have ended. */
void captures_drop_the_dead(void);

#endif
