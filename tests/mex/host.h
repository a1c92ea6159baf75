/* A mock of MATLAB: it loads the gateway on a call, unloads it on `clear`, and ends a call that
 * raises an error by a jump. */
#ifndef CAIRN_TESTS_MEX_HOST_H
#define CAIRN_TESTS_MEX_HOST_H

#include "mex.h"

enum { MOST_RANK = 4 };

/* Arrays live until clear_variables. */
struct mxArray {
    mxClassID class_id;
    mxComplexity complexity;
    bool is_sparse;
    mwSize rank;
    mwSize dims[MOST_RANK];
    size_t bytes;
    void *data; /* NULL if it is empty */
};

typedef struct reply {
    mxArray *result;
    char error_id[64]; /* empty after a success */
    char message[700];
} reply;

mxArray *new_text(const char *text);

/* `inputs` ends with NULL. */
reply call_gateway(int outputs, const mxArray **inputs);

void clear_variables(void);

/* Unloads the gateway, unless it is locked. Returns whether it is gone from the process. */
bool clear_mex(void);

/* Fails one of the gateway's requests for arrays, memory or entropy, the one after `skip` more. */
void fail_request(long skip);

/* Returns whether that request came. */
bool stop_failing_requests(void);

#endif
