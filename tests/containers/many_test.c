/* Ten thousand vectors that kernels can grow, on a device of the default size. */
#include "containers.h"
#include "host_memory.h"

enum { VECTORS = 10000 };

static void all_get_addresses_and_service_for_little_host_memory(void) {
    start_with("80GiB");
    static cairn_vector vectors[VECTORS];
    const int64_t host_bytes = host_memory().bytes;
    for (size_t i = 0; i < VECTORS; i++) {
        vectors[i] = new_vector(sizeof i, 0, 0);
        const cairn_vector_view view = vector_view(vectors[i], NULL);
        CHECK(i % 50 != 49 || cairn_vector_push(view, &i));
    }
    CHECK_LE(host_memory().bytes - host_bytes, 3 * KIB / 2 * VECTORS);
    CHECK_LE(sim_counts().registrations, VECTORS / 200);
    CHECK_EQ(vector_stats(vectors[100], NULL).most_bytes, 80 * GIB);
    CHECK_LE(800 * MIB, vector_stats(vectors[VECTORS - 1], NULL).most_bytes);

    const cairn_vector large = new_vector(1, 70 * GIB, 0);
    CHECK_EQ(vector_stats(large, NULL).most_bytes, 70 * GIB);
    end_vector(large, NULL);

    /* Or 16,000 such would leave the process no addresses. */
    const cairn_rows limited = new_rows(1, CAIRN_JAGGED, KIB);
    CHECK_LE(rows_stats(limited, NULL).most_rows * sizeof(size_t), GIB);
    end_rows(limited, NULL);
    for (size_t i = 0; i < VECTORS; i++) {
        if (i % 50 == 49) {
            check_vector_holds(vectors[i], &i, 1, sizeof i, NULL);
        }
        CHECK_OK(cairn_vector_destroy(vectors[i], NULL));
    }
    check_all_is_returned();
    const cairn_vector next = new_vector(1, 0, 0);
    CHECK_EQ(vector_stats(next, NULL).most_bytes, 80 * GIB);
    end_vector(next, NULL);
}

static void a_short_life_maps_nothing_while_their_number_changes(void) {
    start_with("80GiB");
    static cairn_vector lasting[300];
    for (size_t i = 0; i < COUNT_OF(lasting); i++) {
        const cairn_vector brief = new_vector(1, 0, 0);
        CHECK_OK(cairn_vector_append(brief, "a", 1, NULL));
        CHECK_OK(cairn_vector_destroy(brief, CAIRN_ANY_STREAM));
        /* With a limit, these do not suit what the brief ones leave. */
        lasting[i] = new_vector(1, MIB, 0);
    }
    CHECK_LE(sim_counts().mappings, 5); /* one for each fall of the share by a fifth */
    for (size_t i = 0; i < COUNT_OF(lasting); i++) {
        end_vector(lasting[i], NULL);
    }
    check_all_is_returned();
}

/* Each reservation after the first suggests an address. */
static void a_refused_suggestion_costs_no_addresses(void) {
    start_with("80GiB");
    const cairn_vector first = new_vector(1, 0, 0);
    vector_view(first, NULL);
    cairn_sim_fail("cuMemAddressReserve", 0, DRV_INVALID_VALUE, false);
    const cairn_vector second = new_vector(1, 0, 0);
    vector_view(second, NULL);
    CHECK_EQ(sim_counts().faults, 1);
    CHECK_EQ(vector_stats(second, NULL).most_bytes, 80 * GIB);
    end_vector(second, NULL);
    end_vector(first, NULL);
    check_all_is_returned();
}

static void the_number_of_jagged_rows_is_as_stated(void) {
    start_with("80GiB");
    const cairn_rows unlimited = new_rows(4, CAIRN_JAGGED, 0);
    const cairn_rows limited = new_rows(4, CAIRN_JAGGED, 8 * GIB - 4);
    CHECK_EQ(rows_stats(unlimited, NULL).most_rows / 1000000, 133);
    CHECK_EQ(rows_stats(limited, NULL).most_rows / 1000000, 1072);
    end_rows(unlimited, NULL);
    end_rows(limited, NULL);
}

RUN_TESTS(TEST(all_get_addresses_and_service_for_little_host_memory),
          TEST(a_short_life_maps_nothing_while_their_number_changes),
          TEST(a_refused_suggestion_costs_no_addresses),
          TEST(the_number_of_jagged_rows_is_as_stated))
