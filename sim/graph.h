/* Graphs, their executables and the user objects that they hold. All of it needs the lock. */
#ifndef CAIRN_SIM_GRAPH_H
#define CAIRN_SIM_GRAPH_H

#include "context.h"

typedef struct sim_node {
    size_t index; /* above that of every node in `earlier` */
    list earlier;
    sim_action action;
    drv_event event; /* if not NULL, each launch waits for it here */
} sim_node;

typedef struct sim_graph {
    slot slot;
    bool being_captured;
    struct sim_plan *plan;
} sim_graph;

/* NULL if there are too many. */
sim_graph *graph_create(void);
void graph_destroy(sim_graph *graph);

sim_node *graph_add_node(sim_graph *graph, const sim_action *action, drv_event event,
                         const list *earlier);

/* Whether every node is among `last`, or comes before one that is. */
bool graph_ends_in(const sim_graph *graph, const list *last);

void executables_drop_context(const sim_context *context);

#endif
