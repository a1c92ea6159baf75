/* An ordinary user of the driver, which prints what it sees.
 *
 * usage: driver_program linked|dlsym|resolver|per_thread SCENE... */
#include "harness.h"
#include "sim/exports.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHOW(value) printf("%d: %s: %lld\n", __LINE__, #value, (long long)(value))
#define LARGE (2 * MIB)

static drv_context primary;

/* ---- The ways to find a function ---- */

static void resolve(void *field, const char *exported, int version, unsigned long flags) {
    char name[64];
    void *function = NULL;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(exported, "_"), exported);
    /* The versions of these two are not the ones that choose their forms. */
    if (version > 0 && strcmp(name, "cuCtxCreate") != 0) {
        MUST(cu.lookup_v2(name, &function, version, flags, NULL));
        CHECK(function);
        memcpy(field, (const void *)&function, sizeof function);
    }
}

static void find_functions(const char *way) {
    load_driver();
    if (strcmp(way, "linked") == 0) {
#define LINK(name, exported, version, parameters) cu.name = exported;
        DRV_ALL_FUNCTIONS(LINK)
    } else if (strcmp(way, "dlsym") != 0) {
        const unsigned long flags = strcmp(way, "per_thread") == 0 ? DRV_LOOKUP_PER_THREAD : 0;
#define RESOLVE(name, exported, version, parameters)                                               \
    resolve((void *)&cu.name, #exported, version, flags);
        DRV_ALL_FUNCTIONS(RESOLVE)
    }
}

/* ---- Scenes ---- */

/* Leaves blocks of this size in a cache, if there is one. */
static void churn(size_t size) {
    for (int i = 0; i < 4; i++) {
        MUST(cu.memory_free(create_block(size)));
    }
}

static void pairs(void) {
    long long sum = 0;
    for (unsigned i = 0; i < 1000; i++) {
        const drv_address block = create_block(4 * KIB);
        MUST(cu.upload(block, &i, sizeof i));
        sum += word_at(block);
        MUST(cu.memory_free(block));
    }
    SHOW(sum);
}

static void allocate_from_host_function(void *result) {
    drv_address block = 0;
    *(drv_result *)result = cu.memory_alloc(&block, 1000);
}

static void device_errors(void) {
    drv_address block = 0;
    drv_address base = 0;
    size_t size = 0;
    SHOW(cu.memory_alloc(&block, 0));
    SHOW(cu.memory_alloc(NULL, 1000));
    SHOW(cu.memory_alloc(&block, (size_t)1 << 46));
    SHOW(cu.memory_free(0));
    churn(1000);
    block = create_block(1000);
    SHOW(cu.address_range(&base, &size, block + 999));
    SHOW(base == block && size == 1000);
    SHOW(memory_type(block));
    SHOW(cu.memory_free(block + 256));
    SHOW(cu.host_free((void *)block));
    SHOW(cu.memory_free(block));
    SHOW(cu.memory_free(block));

    churn(LARGE);
    block = create_block(LARGE);
    MUST(cu.memory_free(block));
    SHOW(memory_type(block));
    block = create_block(LARGE);
    MUST(cu.memory_free(block));
    SHOW(cu.address_range(&base, &size, block));
    block = create_block(LARGE);
    MUST(cu.memory_free(block));
    SHOW(cu.upload(block, &size, sizeof size));

    drv_result in_host_function = DRV_UNKNOWN;
    churn(1000);
    MUST(cu.launch_host(NULL, allocate_from_host_function, &in_host_function));
    MUST(cu.context_synchronize());
    SHOW(in_host_function);
    MUST(cu.context_set(NULL));
    SHOW(cu.memory_alloc(&block, 1000));
    MUST(cu.context_set(primary));
}

static void errors(void) {
    device_errors();
    drv_address block = 0;
    size_t pitch = 0;
    for (size_t row_bytes = 100; row_bytes < 10000; row_bytes *= 3) {
        for (int i = 0; i < 4; i++) {
            SHOW(cu.memory_alloc_pitch(&block, &pitch, row_bytes, 7, 4));
            SHOW(pitch);
            SHOW(cu.memory_free(block));
        }
    }
    SHOW(cu.memory_alloc_pitch(&block, &pitch, 100, 7, 5));
    void *pinned = NULL;
    for (int i = 0; i < 3; i++) {
        SHOW(cu.host_alloc(&pinned, LARGE, 0));
        SHOW(memory_type((uintptr_t)pinned));
        SHOW(cu.host_free(pinned));
    }
    SHOW(cu.host_free(pinned));
    SHOW(cu.host_alloc(&pinned, LARGE, 1000));
    SHOW(cu.host_alloc(&pinned, 0, 0));
    SHOW(cu.memory_free((uintptr_t)create_managed(1000)));
}

static void scramble(char *memory, size_t size) {
    static uint64_t seed;
    for (size_t i = 0; i < size / sizeof seed; i++) {
        ((uint64_t *)memory)[i] = next_random(&seed);
    }
}

static uint64_t digest(const char *memory, size_t size) {
    uint64_t sum = 0;
    for (size_t i = 0; i < size / sizeof sum; i++) {
        sum = (sum * 31) + ((const uint64_t *)memory)[i];
    }
    return sum;
}

static drv_copy_3d reversed(const drv_copy_3d *box, const char *into) {
    drv_copy_3d back =
        packed_box((uintptr_t)into, box->dst_device, box->row_bytes, box->rows, box->slices);
    back.src_pitch = box->dst_pitch;
    back.src_rows = box->dst_rows;
    back.src_x = 3;
    back.dst_z = 1;
    return back;
}

static void shaped_copies(drv_address block, char *in, char *out, drv_stream stream) {
    drv_copy_3d box = packed_box(block, (uintptr_t)in, 200, 300, 4);
    box.src_type = DRV_MEMORY_TYPE_HOST;
    box.src_host = in;
    box.src_pitch = 333;
    box.src_rows = 310;
    box.src_x = 5;
    box.src_y = 6;
    box.src_z = 2;
    box.dst_pitch = 512;
    box.dst_rows = 320;
    box.dst_y = 9;
    const drv_copy_3d back = reversed(&box, out);
    SHOW(cu.copy_3d(&box));
    SHOW(cu.copy_3d_async(&back, stream));
    SHOW(digest(out, LARGE));

    scramble(in, LARGE);
    drv_copy_2d plane = first_slice(&box);
    const drv_copy_2d plane_back = first_slice(&back);
    SHOW(cu.copy_2d(&plane));
    SHOW(cu.copy_2d_unaligned(&plane_back));
    SHOW(cu.copy_2d_async(&plane_back, stream));
    SHOW(digest(out, LARGE));

    plane.src_pitch = 199;
    SHOW(cu.copy_2d(&plane));
    box.dst_z = 10;
    SHOW(cu.copy_3d(&box));
    box.dst_z = 0;
    box.dst_rows = 299;
    SHOW(cu.copy_3d(&box));
}

static void copies(void) {
    const drv_address block = create_block(LARGE);
    char *in = create_pages(2 * LARGE);
    char *out = create_pages(LARGE);
    drv_stream stream = create_stream(DRV_STREAM_NON_BLOCKING);
    for (int i = 0; i < 16; i++) { /* until staging starts */
        MUST(cu.upload(block, in, LARGE));
    }
    scramble(in, LARGE);
    SHOW(cu.upload(block + 1, in + 3, LARGE - 7));
    SHOW(cu.download(out + 2, block, LARGE - 2));
    SHOW(digest(out, LARGE));
    scramble(in, LARGE);
    SHOW(cu.upload_async(block, in, LARGE, stream));
    scramble(in, LARGE);
    SHOW(cu.download_async(out, block, LARGE, stream));
    SHOW(digest(out, LARGE));
    SHOW(cu.copy(block, (uintptr_t)in, LARGE));
    SHOW(cu.copy_async((uintptr_t)out, block, LARGE, NULL));
    SHOW(digest(out, LARGE));
    MUST(cu.context_synchronize());
    shaped_copies(block, in, out, NULL);

    SHOW(cu.upload(block + 256, in, LARGE));
    SHOW(cu.download(NULL, block, LARGE));
    MUST(register_range(in, LARGE / 2));
    SHOW(cu.upload(block, in, LARGE));
    MUST(cu.host_unregister(in));
    MUST(cu.memory_free(block));
}

static void set_flag_late(void *flag) {
    settle();
    set_flag(flag);
}

static void fill_late(void *memory) {
    settle();
    memset(memory, 7, LARGE);
}

static void order(void) {
    drv_stream stream = create_stream(DRV_STREAM_NON_BLOCKING);
    static atomic_bool ran[2];
    churn(LARGE);
    drv_address block = create_block(LARGE);
    MUST(cu.launch_host(stream, set_flag_late, &ran[0]));
    MUST(cu.memory_free(block));
    SHOW(ran[0]);
    MUST(cu.host_free(create_pinned(LARGE)));
    void *pinned = create_pinned(LARGE);
    MUST(cu.launch_host(stream, set_flag_late, &ran[1]));
    MUST(cu.host_free(pinned));
    SHOW(ran[1]);

    char *host = create_pages(LARGE);
    block = create_block(LARGE);
    MUST(cu.launch_host(NULL, fill_late, host));
    MUST(cu.upload(block, host, LARGE));
    SHOW(word_at(block));

    /* Neither an allocation nor a modest async upload waits for the stream. */
    churn(KIB);
    gate *held = close_gate(stream);
    const drv_address more[] = {create_block(KIB), create_block(KIB), create_block(KIB)};
    MUST(cu.upload_async(block, host, 256 * KIB, stream));
    SHOW(held->passed);
    open_gate(held);
    for (size_t i = 0; i < sizeof more / sizeof *more; i++) {
        MUST(cu.memory_free(more[i]));
    }
}

static void captures(void) {
    drv_stream stream = create_stream(DRV_STREAM_NON_BLOCKING);
    const drv_address target = create_block(KIB);
    for (int mode = DRV_CAPTURE_MODE_GLOBAL; mode <= DRV_CAPTURE_MODE_RELAXED; mode++) {
        churn(KIB);
        const drv_address old = create_block(KIB);
        drv_address made = 0;
        drv_graph graph = NULL;
        MUST(cu.begin_capture(stream, mode));
        MUST(cu.fill8_async(target, 1, KIB, stream));
        SHOW(cu.memory_alloc(&made, KIB));
        SHOW(cu.memory_free(old));
        SHOW(cu.end_capture(stream, &graph));
    }
}

static void use_large_blocks(void) {
    const drv_address kept = create_block(8 * MIB);
    MUST(cu.memory_free(create_block(8 * MIB)));
    churn(LARGE);
    static char host[LARGE];
    host[0]++;
    MUST(cu.upload(kept, host, sizeof host));
    SHOW(word_at(kept));
}

static void endings(void) {
    for (int round = 0; round < 2; round++) {
        use_large_blocks();
        MUST(cu.primary_reset(0));
        MUST(cu.primary_retain(&primary, 0));
        MUST(cu.primary_release(0));
    }
    drv_context own = NULL;
    MUST(cu.context_create(&own, 0, 0));
    use_large_blocks();
    MUST(cu.context_destroy(own));

    unsigned flags = 0;
    int active = 0;
    MUST(cu.context_set(primary));
    use_large_blocks();
    MUST(cu.primary_release(0));
    MUST(cu.primary_state(0, &flags, &active));
    SHOW(active);
    primary = start_device(0);
    use_large_blocks();
}

/* The rest show what only the drop-in does. */

static void *churn_until(void *stop) {
    MUST(cu.context_set(primary));
    while (!*(atomic_bool *)stop) {
        churn(KIB);
    }
    return NULL;
}

static void forks(void) {
    const drv_address block = create_block(64 * MIB);
    MUST(cu.fill32(block, 42, 1));
    atomic_bool stop = false;
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, churn_until, &stop), 0);
    int exited = 0;
    for (int i = 0; i < 100; i++) {
        int status = 1;
        if (fork() == 0) {
            alarm(20);
            exit(cu.memory_free(block) != DRV_NOT_INITIALIZED ||
                 cu.primary_release(0) != DRV_NOT_INITIALIZED);
        }
        exited += wait(&status) > 0 && status == 0;
    }
    stop = true;
    pthread_join(thread, NULL);
    printf("children that exited: %d, intact: %d\n", exited, word_at(block) == 42);
}

static gate *endless_work;

/* As the runtime does. */
static void release_at_exit(void) {
    MUST(cu.primary_release(0));
    printf("exit waited for the device: %d\n", endless_work->passed);
}

static void *free_one(void *block) {
    MUST(cu.context_set(primary));
    cu.memory_free((uintptr_t)block);
    return NULL;
}

static void leaves(void) {
    MUST(cu.primary_retain(&primary, 0));
    CHECK_EQ(atexit(release_at_exit), 0);
    churn(KIB);
    void *block = (void *)create_block(KIB);
    endless_work = close_gate(create_stream(DRV_STREAM_NON_BLOCKING));
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, free_one, block), 0);
    settle();
}

static void zeros(void) {
    int dirty[2] = {0};
    for (int i = 0; i < 10; i++) {
        const drv_address block = create_block(KIB);
        char *pinned = create_pinned(KIB);
        dirty[0] += word_at(block + KIB - 4) != 0;
        dirty[1] += pinned[KIB - 1] != 0;
        MUST(cu.fill8(block, 1, KIB));
        memset(pinned, 1, KIB);
        MUST(cu.memory_free(block));
        MUST(cu.host_free(pinned));
    }
    printf("dirty blocks: %d %d\n", dirty[0], dirty[1]);
}

static void limit(void) {
    int fitted = 0;
    for (drv_address block = 0; fitted < 10 && cu.memory_alloc(&block, LARGE) == DRV_SUCCESS;) {
        fitted++;
    }
    printf("fitted: %d\n", fitted);
}

/* As when an int has overflowed. */
static void negative(void) {
    printf("out of memory: %d\n",
           cu.memory_alloc(&(drv_address){0}, (size_t)-4096) == DRV_OUT_OF_MEMORY);
}

/* One of each, for a trace. */
static void kinds(void) {
    const size_t staged = 40 * MIB;
    char *pageable = calloc(1, staged);
    char *pinned = create_pinned(1001);
    drv_address managed = 0;
    drv_address pitched = 0;
    size_t pitch = 0;
    MUST(cu.managed_alloc(&managed, 1002, 1));
    MUST(cu.memory_alloc_pitch(&pitched, &pitch, 1000, 10, 4));
    const drv_address block = create_block(staged);
    MUST(cu.upload(pitched, pinned, 100));
    MUST(cu.device_copy(block, pitched, 200));
    MUST(cu.upload(block, pageable, staged));
    CHECK(cu.memory_alloc(&(drv_address){0}, (size_t)1 << 46) == DRV_OUT_OF_MEMORY);
    CHECK(cu.host_free((void *)block) != DRV_SUCCESS);
    MUST(cu.memory_free(block));
    MUST(cu.memory_free(pitched));
    MUST(cu.memory_free(managed));
    MUST(cu.host_free(pinned));
    free(pageable);
}

int main(int argc, char **argv) {
    static const test_case scenes[] = {TEST(pairs),    TEST(errors),   TEST(copies), TEST(order),
                                       TEST(captures), TEST(endings),  TEST(forks),  TEST(zeros),
                                       TEST(limit),    TEST(negative), TEST(leaves), TEST(kinds)};
    CHECK(argc > 2);
    find_functions(argv[1]);
    primary = start_device(0);
    for (int i = 2; i < argc; i++) {
        size_t which = 0;
        while (strcmp(scenes[which].name, argv[i]) != 0) {
            CHECK(++which < sizeof scenes / sizeof *scenes);
        }
        scenes[which].run();
    }
    return 0;
}
