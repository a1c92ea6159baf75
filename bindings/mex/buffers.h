/* The gateway's live buffers, found by handle. MEX calls come from one thread. */
#ifndef CAIRN_MEX_BUFFERS_H
#define CAIRN_MEX_BUFFERS_H

#include <cairn.h>
#include <mex.h>

typedef struct buffer {
    uint64_t handle; /* random, so that no stale or invented number names a live buffer */
    void *data;      /* a block of cairn's; NULL for an empty array */
    size_t bytes;
    mxClassID class_id;
    mxComplexity complexity;
    size_t rank;
    mwSize dims[];
} buffer;

/* Gives a record its handle, and owns it from then on. False if there is no memory or entropy. */
bool buffers_add(buffer *record);

/* NULL if there is none. */
buffer *buffers_find(uint64_t handle);
buffer *buffers_any(void);

/* Frees the record, but not its block. */
void buffers_remove(buffer *record);

#endif
