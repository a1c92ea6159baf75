/* Creating and destroying containers, and the frame of every other call on one. */
#ifndef CAIRN_CONTAINERS_LIFE_H
#define CAIRN_CONTAINERS_LIFE_H

#include "containers/container.h"

cairn_status container_create(const char *function, shape form, int device,
                              const cairn_container_options *options, container **out);

cairn_status container_destroy(const char *function, void *handle, container_kind kind,
                               cairn_stream stream);

/* visit_end is due only on success. */
cairn_status visit_begin(visit *v, const char *function, void *handle, container_kind kind,
                         cairn_stream stream);

/* Passes on the status of the call's work. */
cairn_status visit_end(visit *v, cairn_status status);

/* Runs `work`, an expression in `v`, as the whole of a public call. */
#define RETURN_VISIT(handle, kind, stream, work)                                                   \
    visit v;                                                                                       \
    TRY(visit_begin(&v, __func__, handle, kind, stream));                                          \
    return visit_end(&v, work)

/* Refuses a call that would wait, or queue work that a graph could not repeat. */
cairn_status visit_forbid_capture(const visit *v);

/* Waits for the stream. */
cairn_status visit_wait(const visit *v);

#endif
