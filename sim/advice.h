/* Advice on managed memory, and prefetches. Both are remembered by the page, and move nothing. */
#ifndef CAIRN_SIM_ADVICE_H
#define CAIRN_SIM_ADVICE_H

typedef struct sim_advice sim_advice;

/* Takes NULL too. */
void advice_destroy(sim_advice *advice);

#endif
