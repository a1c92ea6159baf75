/* Containers for tests. On the simulated driver, the test's own threads stand in for kernels. */
#ifndef CAIRN_TESTS_CONTAINERS_H
#define CAIRN_TESTS_CONTAINERS_H

#include "cairn/device.h"
#include "pools.h"

/* As start_gpu, with that much simulated memory. */
void start_with(const char *memory);

/* A limit or a small size of 0 is none. */
cairn_vector new_vector(size_t element_size, size_t limit, size_t small_size);
cairn_rows new_rows(size_t element_size, size_t row_length, size_t limit);
cairn_arena new_arena(size_t limit);

cairn_vector_view vector_view(cairn_vector vector, cairn_stream stream);
cairn_vector_span vector_span(cairn_vector vector, cairn_stream stream);
cairn_container_stats vector_stats(cairn_vector vector, cairn_stream stream);

cairn_rows_view rows_view(cairn_rows rows, cairn_stream stream);
cairn_rows_span rows_span(cairn_rows rows, cairn_stream stream);
cairn_container_stats rows_stats(cairn_rows rows, cairn_stream stream);

cairn_arena_view arena_view(cairn_arena arena, cairn_stream stream);
size_t arena_mark(cairn_arena arena, cairn_stream stream);
cairn_container_stats arena_stats(cairn_arena arena, cairn_stream stream);

/* These check it, and destroy it. */
void end_vector(cairn_vector vector, cairn_stream stream);
void end_rows(cairn_rows rows, cairn_stream stream);
void end_arena(cairn_arena arena, cairn_stream stream);

/* The vector's records are sound, and it holds exactly these elements. */
void check_vector_holds(cairn_vector vector, const void *elements, size_t size, size_t element_size,
                        cairn_stream stream);

/* A cairn_realloc that must succeed, and keep the block in its pool. */
void *resized(void *ptr, size_t size, cairn_stream stream);

/* Seeded noise from malloc. */
unsigned char *new_noise(size_t size, uint64_t seed);

/* Whether memory of any kind holds these bytes, once the stream has run. */
bool holds_bytes(const void *memory, const void *bytes, size_t size, cairn_stream stream);

/* After a trim, cairn holds no device memory, and the simulator has seen no misuse. */
void check_all_is_returned(void);

#endif
