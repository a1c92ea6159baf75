/* The handle of a heap, for host and device code alike. */
#ifndef CAIRN_HEAP_HANDLE_H
#define CAIRN_HEAP_HANDLE_H

/* Pass it to kernels by value, or keep it in a __device__ or __constant__ variable. It stays the
 * same for the heap's life, so captured graphs may hold it. The fields are cairn's own. */
typedef struct cairn_heap {
    struct cairn_heap_control *control;
    char *pages;
    unsigned int first_groups; /* it never has fewer */
    unsigned int serial;
} cairn_heap;

#endif
