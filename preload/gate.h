/* Keeps our own use of contexts apart from the program's calls that it would harm: waiting for a
 * context ruins a capture in it, and a context that is ending must not be touched. */
#ifndef CAIRN_PRELOAD_GATE_H
#define CAIRN_PRELOAD_GATE_H

#include <stdbool.h>

typedef enum closure { CLOSED_FOR_CAPTURE, CLOSED_FOR_ENDING, CLOSURE_COUNT } closure;

/* Closures are counted. Closing waits for those who are inside. */
void gate_close(closure why);
void gate_open(closure why);
bool gate_is_closed(closure why);

/* For exit, at which the runtime releases its contexts. Those inside may never leave: one may wait
 * for an endless kernel, or be this very thread, in a signal handler. */
void gate_stop_waiting(void);

/* False if it is closed. Entries do not nest. */
bool gate_try_enter(void);

/* For work that no capture minds. Waits for endings. */
void gate_enter_despite_captures(void);

void gate_leave(void);

#endif
