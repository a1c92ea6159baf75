#include "graph.h"

#include "capture.h"
#include "event.h"
#include "user_object.h"

#include <stdlib.h>

/* A graph has its own plan. An executable has a copy, which its pending launches share. */
typedef struct sim_plan {
    unsigned references;
    list nodes;
    list objects; /* the user objects that it holds */
} sim_plan;

typedef struct sim_executable {
    slot slot;
    sim_context *context;
    sim_plan *plan;
    sim_work *last_launch;
} sim_executable;

static table graphs = {.kind = TABLE_GRAPH, .object_size = sizeof(sim_graph)};
static table executables = {.kind = TABLE_EXECUTABLE, .object_size = sizeof(sim_executable)};

/* ---- Plans ---- */

static sim_plan *plan_create(void) {
    sim_plan *plan = record_alloc(sizeof *plan);
    plan->references = 1;
    return plan;
}

static void plan_release(void *released) {
    sim_plan *plan = released;
    if (--plan->references > 0) {
        return;
    }
    for (size_t i = 0; i < plan->nodes.count; i++) {
        sim_node *node = plan->nodes.items[i];
        list_clear(&node->earlier);
        free(node);
    }
    for (size_t i = 0; i < plan->objects.count; i++) {
        user_object_release(plan->objects.items[i]);
    }
    list_clear(&plan->nodes);
    list_clear(&plan->objects);
    free(plan);
}

static size_t index_at(const list *nodes, size_t position) {
    return ((const sim_node *)nodes->items[position])->index;
}

/* `earlier` may be nodes of the plan that this one copies. */
static sim_node *plan_add_node(sim_plan *plan, const sim_action *action, drv_event event,
                               const list *earlier) {
    sim_node *node = record_alloc(sizeof *node);
    *node = (sim_node){.index = plan->nodes.count, .action = *action, .event = event};
    list_add(&plan->nodes, node);
    for (size_t i = 0; i < earlier->count; i++) {
        list_add(&node->earlier, plan->nodes.items[index_at(earlier, i)]);
    }
    return node;
}

static void plan_hold(sim_plan *plan, sim_user_object *object) {
    user_object_retain(object);
    list_add(&plan->objects, object);
}

static sim_plan *plan_copy(const sim_plan *plan) {
    sim_plan *copy = plan_create();
    for (size_t i = 0; i < plan->nodes.count; i++) {
        const sim_node *node = plan->nodes.items[i];
        plan_add_node(copy, &node->action, node->event, &node->earlier);
    }
    for (size_t i = 0; i < plan->objects.count; i++) {
        plan_hold(copy, plan->objects.items[i]);
    }
    return copy;
}

/* Starts the nodes after `begin`. Returns a marker that follows them all and is not started. */
static sim_work *plan_launch(sim_plan *plan, sim_context *context, sim_work *begin) {
    sim_work *end = work_create(context, NULL);
    end->dispose = plan_release;
    end->owned = plan;
    plan->references++;
    sim_work **started = (sim_work **)record_alloc(plan->nodes.count * sizeof(sim_work *));
    for (size_t i = 0; i < plan->nodes.count; i++) {
        const sim_node *node = plan->nodes.items[i];
        sim_work *step = started[i] = work_create(context, &node->action);
        work_order_after(step, begin);
        for (size_t j = 0; j < node->earlier.count; j++) {
            work_order_after(step, started[index_at(&node->earlier, j)]);
        }
        if (node->event) {
            work_order_after(step, event_work(node->event));
        }
        work_order_after(end, step);
        work_start(step);
    }
    for (size_t i = 0; i < plan->nodes.count; i++) {
        work_release(started[i]);
    }
    free((void *)started);
    return end;
}

/* ---- Graphs ---- */

sim_graph *graph_create(void) {
    sim_graph *graph = table_add(&graphs);
    if (graph) {
        graph->plan = plan_create();
    }
    return graph;
}

void graph_destroy(sim_graph *graph) {
    plan_release(graph->plan);
    table_remove(&graphs, graph);
}

sim_node *graph_add_node(sim_graph *graph, const sim_action *action, drv_event event,
                         const list *earlier) {
    return plan_add_node(graph->plan, action, event, earlier);
}

static void mark(bool *marks, const list *nodes) {
    for (size_t i = 0; i < nodes->count; i++) {
        marks[index_at(nodes, i)] = true;
    }
}

bool graph_ends_in(const sim_graph *graph, const list *last) {
    const list *nodes = &graph->plan->nodes;
    bool *reached = record_alloc(nodes->count * sizeof *reached);
    mark(reached, last);
    size_t left = nodes->count;
    while (left > 0 && reached[left - 1]) {
        const sim_node *node = nodes->items[--left];
        mark(reached, &node->earlier);
    }
    free(reached);
    return left == 0;
}

static drv_result find_graph(drv_graph handle, sim_graph **found) {
    REQUIRE(handle);
    *found = table_find(&graphs, (uintptr_t)handle);
    return *found ? DRV_SUCCESS : violation(DRV_INVALID_VALUE);
}

static drv_result find_finished_graph(drv_graph handle, sim_graph **found) {
    TRY(find_graph(handle, found));
    return (*found)->being_captured ? DRV_ILLEGAL_STATE : DRV_SUCCESS;
}

drv_result cuGraphDestroy(drv_graph graph) {
    ENTER(cuGraphDestroy);
    sim_graph *found = NULL;
    TRY(find_finished_graph(graph, &found));
    graph_destroy(found);
    return DRV_SUCCESS;
}

drv_result cuGraphGetNodes(drv_graph graph, drv_graph_node *nodes, size_t *count) {
    ENTER(cuGraphGetNodes);
    REQUIRE(count);
    sim_graph *found = NULL;
    TRY(find_graph(graph, &found));
    const list *all = &found->plan->nodes;
    for (size_t i = 0; nodes && i < *count; i++) {
        nodes[i] = i < all->count ? all->items[i] : NULL;
    }
    if (!nodes || all->count < *count) {
        *count = all->count;
    }
    return DRV_SUCCESS;
}

drv_result cuGraphRetainUserObject(drv_graph graph, drv_user_object object, unsigned count,
                                   unsigned flags) {
    ENTER(cuGraphRetainUserObject);
    REQUIRE(count > 0 && flags <= DRV_USER_OBJECT_MOVE);
    sim_graph *holder = NULL;
    sim_user_object *found = NULL;
    TRY(find_graph(graph, &holder));
    TRY(user_object_find(object, &found));
    if (flags == DRV_USER_OBJECT_MOVE) {
        TRY(user_object_disown(found, count));
    }
    plan_hold(holder->plan, found);
    return DRV_SUCCESS;
}

/* ---- Executables ---- */

static drv_result find_executable(drv_graph_exec handle, sim_executable **found) {
    REQUIRE(handle);
    *found = table_find(&executables, (uintptr_t)handle);
    return *found ? DRV_SUCCESS : violation(DRV_INVALID_VALUE);
}

static void destroy_executable(sim_executable *executable) {
    plan_release(executable->plan);
    work_release(executable->last_launch);
    table_remove(&executables, executable);
}

void executables_drop_context(const sim_context *context) {
    for (size_t i = 0; i < executables.used; i++) {
        sim_executable *executable = table_at(&executables, i);
        if (executable && executable->context == context) {
            destroy_executable(executable);
        }
    }
}

/* The flags concern kinds of node that cannot be captured here. */
drv_result cuGraphInstantiateWithFlags(drv_graph_exec *exec, drv_graph graph,
                                       __attribute__((unused)) unsigned long long flags) {
    ENTER(cuGraphInstantiateWithFlags);
    REQUIRE(exec);
    sim_context *current = NULL;
    sim_graph *found = NULL;
    TRY(context_find_healthy(NULL, &current));
    TRY(find_finished_graph(graph, &found));
    sim_executable *created = table_add(&executables);
    if (!created) {
        return DRV_OUT_OF_MEMORY;
    }
    created->context = current;
    created->plan = plan_copy(found->plan);
    *exec = handle_of(created);
    return DRV_SUCCESS;
}

drv_result cuGraphExecDestroy(drv_graph_exec exec) {
    ENTER(cuGraphExecDestroy);
    sim_executable *found = NULL;
    TRY(find_executable(exec, &found));
    destroy_executable(found);
    return DRV_SUCCESS;
}

drv_result cuGraphLaunch(drv_graph_exec exec, drv_stream stream) {
    ENTER(cuGraphLaunch);
    sim_executable *found = NULL;
    sim_stream *target = NULL;
    TRY(find_executable(exec, &found));
    TRY(stream_find_usable(stream, &target));
    TRY(capture_forbid_on_stream(target));
    /* Launches of one executable never overlap, whatever their streams. */
    sim_work *begin = work_create(target->context, NULL);
    work_order_after(begin, found->last_launch);
    stream_append(target, begin);
    stream_append(target, plan_launch(found->plan, target->context, begin));
    work_assign(&found->last_launch, target->last);
    return DRV_SUCCESS;
}
