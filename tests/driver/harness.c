#include "harness.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { PATIENCE_MS = 10000, SETTLE_MS = 20, MOST_GATES = 64 };

driver_calls cu;

static atomic_int mismatches;
static const char *current_case;

/* ---- Checks ---- */

void expect_equal(const char *file, int line, const char *actual_text, long long actual,
                  const char *expected_text, long long expected) {
    if (actual == expected) {
        return;
    }
    fprintf(stderr, "%s:%d: %s%s%s gave %lld, not %lld (%s)\n", file, line,
            current_case ? current_case : "", current_case ? ": " : "", actual_text, actual,
            expected, expected_text);
    mismatches++;
}

void set_case(const char *name) {
    current_case = name;
}

static void fail_on_mismatches(void) {
    if (mismatches > 0) {
        fflush(NULL);
        _exit(EXIT_FAILURE);
    }
}

/* ---- Loading ---- */

static void load_function(void *library, void *pointer, const char *name, int first_version) {
    void *function = dlsym(library, name);
    int version = 0;
    if (cu.get_version) {
        MUST(cu.get_version(&version));
    }
    if (!function && first_version <= version) {
        fail_test(__FILE__, __LINE__, "the driver does not export %s", name);
    }
    memcpy(pointer, (const void *)&function, sizeof function);
}

void load_driver(void) {
    if (cu.init) {
        return;
    }
    /* Streams that share one of a GPU's queues wait for each other. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 1);
    const char *choice = getenv("CAIRN_DRIVER");
    const bool simulated = choice && strcmp(choice, "sim") == 0;
    void *library = dlopen(simulated ? SIMULATOR_PATH : "libcuda.so.1", RTLD_NOW);
    if (!library) {
        fail_test(__FILE__, __LINE__, "no driver: %s", dlerror());
    }
    CHECK_EQ(dlsym(library, "cairn_sim_fail") != NULL, simulated);
#define LOAD(name, exported, version, parameters)                                                  \
    load_function(library, (void *)&cu.name, #exported, version);
    DRV_ALL_FUNCTIONS(LOAD)
    atexit(fail_on_mismatches);
}

drv_context start_device(int device) {
    drv_context context = NULL;
    load_driver();
    MUST(cu.init(0));
    MUST(cu.primary_retain(&context, device));
    MUST(cu.context_set(context));
    return context;
}

/* ---- Holding work back ---- */

static void sleep_ms(long milliseconds) {
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

void settle(void) {
    sleep_ms(SETTLE_MS);
}

bool await_flag(atomic_bool *flag) {
    for (int waited = 0; waited < PATIENCE_MS && !*flag; waited++) {
        sleep_ms(1);
    }
    return *flag;
}

void set_flag(void *flag) {
    *(atomic_bool *)flag = true;
}

static void wait_at_gate(void *closed) {
    gate *self = closed;
    const bool opened_before_some_call_waited_for_it = await_flag(&self->open);
    EXPECT_THAT(opened_before_some_call_waited_for_it);
    self->passed = true;
}

gate *close_gate(drv_stream stream) {
    static gate gates[MOST_GATES];
    static atomic_int used;
    const int index = used++;
    CHECK(index < MOST_GATES);
    MUST(cu.launch_host(stream, wait_at_gate, &gates[index]));
    return &gates[index];
}

void open_gate(gate *closed) {
    closed->open = true;
    EXPECT_THAT(await_flag(&closed->passed));
}

/* ---- Short forms ---- */

drv_stream create_stream(unsigned flags) {
    drv_stream stream = NULL;
    MUST(cu.stream_create(&stream, flags));
    return stream;
}

drv_event create_event(void) {
    drv_event event = NULL;
    MUST(cu.event_create(&event, DRV_EVENT_DISABLE_TIMING));
    return event;
}

/* The fill also has a real driver load its kernel for fills, which it may not do behind a gate. */
drv_address create_block(size_t size) {
    drv_address block = 0;
    MUST(cu.memory_alloc(&block, size));
    return block;
}

drv_address create_buffer(size_t size) {
    const drv_address buffer = create_block(size);
    MUST(cu.fill32(buffer, 0, size / sizeof(unsigned)));
    MUST(cu.stream_synchronize(NULL));
    return buffer;
}

void *create_pinned(size_t size) {
    void *pinned = NULL;
    MUST(cu.host_alloc(&pinned, size, DRV_HOST_ALLOC_PORTABLE | DRV_HOST_ALLOC_DEVICE_MAP));
    return pinned;
}

void *create_managed(size_t size) {
    drv_address managed = 0;
    MUST(cu.managed_alloc(&managed, size, DRV_ATTACH_GLOBAL));
    return (void *)(uintptr_t)managed;
}

char *create_pages(size_t size) {
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    return pages;
}

size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

drv_result register_range(void *ptr, size_t size) {
    return cu.host_register(ptr, size, DRV_REGISTER_PORTABLE | DRV_REGISTER_DEVICE_MAP);
}

drv_event record_on(drv_stream stream) {
    drv_event event = create_event();
    MUST(cu.event_record(event, stream));
    return event;
}

bool completes(drv_event event) {
    for (int waited = 0; waited < PATIENCE_MS / 2 && cu.event_query(event) == DRV_NOT_READY;
         waited++) {
        sleep_ms(1);
    }
    return cu.event_query(event) == DRV_SUCCESS;
}

bool stays_pending(drv_event event) {
    settle();
    return cu.event_query(event) == DRV_NOT_READY;
}

long long stream_id(drv_stream stream) {
    drv_id id = 0;
    const drv_result result = cu.stream_id(stream, &id);
    return result == DRV_SUCCESS ? (long long)id : -result;
}

long long capture_status(drv_stream stream) {
    int status = 0;
    const drv_result result = cu.stream_is_capturing(stream, &status);
    return result == DRV_SUCCESS ? status : -result;
}

long long word_at(drv_address address) {
    unsigned word = 0;
    const drv_result result = cu.download(&word, address, sizeof word);
    return result == DRV_SUCCESS ? (long long)word : -result;
}

long long memory_type(drv_address address) {
    unsigned type = 0;
    const drv_result result = cu.pointer_attribute(&type, DRV_POINTER_MEMORY_TYPE, address);
    return result == DRV_SUCCESS ? (long long)type : -result;
}

long long device_attribute(int attribute) {
    int value = 0;
    const drv_result result = cu.device_attribute(&value, attribute, 0);
    return result == DRV_SUCCESS ? value : -result;
}

int range_attribute(int attribute, const void *ptr, size_t size) {
    int value = 0;
    const drv_result result =
        cu.range_attribute(&value, sizeof value, attribute, (uintptr_t)ptr, size);
    return result == DRV_SUCCESS ? value : DRV_UNKNOWN;
}

drv_copy_3d packed_box(drv_address dst, drv_address src, size_t row_bytes, size_t rows,
                       size_t slices) {
    return (drv_copy_3d){.src_type = DRV_MEMORY_TYPE_UNIFIED,
                         .src_device = src,
                         .src_pitch = row_bytes,
                         .src_rows = rows,
                         .dst_type = DRV_MEMORY_TYPE_UNIFIED,
                         .dst_device = dst,
                         .dst_pitch = row_bytes,
                         .dst_rows = rows,
                         .row_bytes = row_bytes,
                         .rows = rows,
                         .slices = slices};
}

drv_copy_2d first_slice(const drv_copy_3d *box) {
    return (drv_copy_2d){.src_x = box->src_x,
                         .src_y = box->src_y,
                         .src_type = box->src_type,
                         .src_host = box->src_host,
                         .src_device = box->src_device,
                         .src_pitch = box->src_pitch,
                         .dst_x = box->dst_x,
                         .dst_y = box->dst_y,
                         .dst_type = box->dst_type,
                         .dst_host = box->dst_host,
                         .dst_device = box->dst_device,
                         .dst_pitch = box->dst_pitch,
                         .row_bytes = box->row_bytes,
                         .rows = box->rows};
}

typedef struct errand {
    void (*function)(void *);
    void *argument;
} errand;

static void *run_errand(void *given) {
    const errand *task = given;
    task->function(task->argument);
    return NULL;
}

void on_other_thread(void (*function)(void *), void *argument) {
    errand task = {function, argument};
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, run_errand, &task), 0);
    CHECK_EQ(pthread_join(thread, NULL), 0);
}

size_t free_bytes(void) {
    size_t available = 0;
    size_t total = 0;
    MUST(cu.memory_info(&available, &total));
    return available;
}

drv_memory_properties memory_on(int device) {
    return (drv_memory_properties){.type = DRV_ALLOCATION_PINNED,
                                   .location = {DRV_LOCATION_DEVICE, device}};
}

drv_memory create_memory(size_t size) {
    const drv_memory_properties properties = memory_on(0);
    drv_memory memory = 0;
    MUST(cu.memory_create(&memory, size, &properties, 0));
    return memory;
}

drv_address reserve(size_t size) {
    drv_address base = 0;
    MUST(cu.address_reserve(&base, size, 0, 0, 0));
    return base;
}

drv_result allow(drv_address address, size_t size, int device) {
    const drv_access access = {{DRV_LOCATION_DEVICE, device}, DRV_ACCESS_READ_WRITE};
    return cu.set_access(address, size, &access, 1);
}

void map_new(drv_address address, size_t size) {
    const drv_memory memory = create_memory(size);
    MUST(cu.map(address, size, 0, memory, 0));
    MUST(cu.memory_release(memory));
    MUST(allow(address, size, 0));
}
