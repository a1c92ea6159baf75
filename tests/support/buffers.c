#include "buffers.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { NOISE_PERIOD = 16381 };

const char *kind_name(memory_kind kind) {
    static const char *const names[MEMORY_KINDS] = {
        [PAGEABLE] = "pageable",
        [PARTLY_REGISTERED] = "partly registered",
        [TWICE_REGISTERED] = "twice registered",
        [REGISTERED] = "registered",
        [PINNED] = "pinned",
        [MANAGED] = "managed",
        [DEVICE] = "device",
        [DRIVER_REGISTERED] = "the driver's registered",
        [DRIVER_PINNED] = "the driver's pinned",
        [DRIVER_MANAGED] = "the driver's managed",
        [DRIVER_DEVICE] = "the driver's device",
    };
    return names[kind];
}

static void choose_registrations(buffer *made) {
    const size_t size = made->size;
    uint64_t seed = size;
    const size_t cut = size / 4 + next_random(&seed) % (size / 2 + 1);
    if (made->kind == PARTLY_REGISTERED) {
        made->registered[0] = (span){(size - cut) * (next_random(&seed) % 3) / 2, cut};
    } else if (made->kind == TWICE_REGISTERED) {
        made->registered[0] = (span){0, cut};
        made->registered[1] = (span){cut, size - cut};
    } else if (made->kind == REGISTERED) {
        made->registered[0] = (span){0, size};
    }
}

static void *allocate(memory_kind kind, size_t size) {
    void *ptr = NULL;
    drv_address address = 0;
    switch (kind) {
    case PINNED:
        CHECK_OK(cairn_alloc_pinned(&ptr, size));
        return ptr;
    case MANAGED:
        CHECK_OK(cairn_alloc_managed(&ptr, size));
        return ptr;
    case DEVICE:
        CHECK_OK(cairn_alloc(&ptr, size, CAIRN_ANY_STREAM));
        return ptr;
    case DRIVER_PINNED:
        CHECK_GPU(gpu.host_alloc(&ptr, size, 0));
        return ptr;
    case DRIVER_MANAGED:
        CHECK_GPU(gpu.managed_alloc(&address, size, DRV_ATTACH_GLOBAL));
        return (void *)(uintptr_t)address;
    case DRIVER_DEVICE:
        CHECK_GPU(gpu.memory_alloc(&address, size));
        return (void *)(uintptr_t)address;
    default:
        return malloc(size);
    }
}

buffer new_buffer(memory_kind kind, size_t size) {
    buffer made = {kind, allocate(kind, size), size, current_context(), {{0}}};
    CHECK(made.bytes != NULL);
    choose_registrations(&made);
    for (size_t i = 0; i < COUNT_OF(made.registered); i++) {
        CHECK_OK(cairn_register(made.bytes + made.registered[i].offset, made.registered[i].size));
    }
    if (kind == DRIVER_REGISTERED) {
        CHECK_GPU(gpu.host_register(made.bytes, size, 0));
    }
    return made;
}

static void enter_context_of(const buffer *used) {
    CHECK_GPU(gpu.context_push(used->context));
}

static void leave_context(void) {
    drv_context popped = NULL;
    CHECK_GPU(gpu.context_pop(&popped));
}

void end_buffer(const buffer *ended) {
    enter_context_of(ended);
    for (size_t i = 0; i < COUNT_OF(ended->registered); i++) {
        const span part = ended->registered[i];
        CHECK_OK(cairn_unregister(ended->bytes + part.offset, part.size));
    }
    switch (ended->kind) {
    case PINNED:
    case MANAGED:
    case DEVICE:
        CHECK_OK(cairn_free(ended->bytes, CAIRN_PER_THREAD_STREAM));
        break;
    case DRIVER_PINNED:
        CHECK_GPU(gpu.host_free(ended->bytes));
        break;
    case DRIVER_MANAGED:
    case DRIVER_DEVICE:
        CHECK_GPU(gpu.memory_free((uintptr_t)ended->bytes));
        break;
    case DRIVER_REGISTERED:
        CHECK_GPU(gpu.host_unregister(ended->bytes));
        free(ended->bytes);
        break;
    default:
        free(ended->bytes);
    }
    leave_context();
}

static void move_now(void *to, const void *from, const buffer *used) {
    if (!is_on_device(used->kind)) {
        memcpy(to, from, used->size);
        return;
    }
    enter_context_of(used);
    copy(to, from, used->size, CAIRN_PER_THREAD_STREAM);
    finish(CAIRN_PER_THREAD_STREAM);
    leave_context();
}

void write_buffer(const buffer *to, const void *bytes) {
    move_now(to->bytes, bytes, to);
}

void read_buffer(void *bytes, const buffer *from) {
    move_now(bytes, from->bytes, from);
}

static void transfer_on_host(void *user) {
    const transfer *job = user;
    memcpy(job->to->bytes, job->from->bytes, job->to->size);
}

void queue_transfer(transfer *job, cairn_stream stream) {
    CHECK_EQ(job->to->size, job->from->size);
    if (is_on_device(job->to->kind) || is_on_device(job->from->kind)) {
        copy(job->to->bytes, job->from->bytes, job->to->size, stream);
    } else {
        CHECK_GPU(gpu.launch_host(stream, transfer_on_host, job));
    }
}

static unsigned char noise[2][2 * NOISE_PERIOD];

static void make_noise(void) {
    uint64_t seed = 1;
    for (size_t i = 0; i < NOISE_PERIOD; i++) {
        const unsigned char low = next_random(&seed) & 0x7f;
        noise[LOW_NOISE][i] = noise[LOW_NOISE][i + NOISE_PERIOD] = low;
        noise[HIGH_NOISE][i] = noise[HIGH_NOISE][i + NOISE_PERIOD] = low | 0x80;
    }
}

void scribble(void *bytes, size_t size, noise_sort sort, uint64_t seed) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_noise);
    const unsigned char *period = noise[sort] + next_random(&seed) % NOISE_PERIOD;
    for (size_t done = 0; done < size; done += NOISE_PERIOD) {
        const size_t left = size - done;
        memcpy(offset_by(bytes, done), period, left < NOISE_PERIOD ? left : NOISE_PERIOD);
    }
}

bool holds_byte(const void *bytes, size_t size, int byte) {
    const unsigned char *first = bytes;
    return *first == (unsigned char)byte && memcmp(first, first + 1, size - 1) == 0;
}

bool is_pinned(const void *ptr) {
    unsigned type = 0;
    return gpu.pointer_attribute(&type, DRV_POINTER_MEMORY_TYPE, (uintptr_t)ptr) == DRV_SUCCESS &&
           type == DRV_MEMORY_TYPE_HOST;
}

void check_pinned_whole(const void *ptr, size_t size) {
    CHECK(is_pinned(ptr) && is_pinned((const char *)ptr + size - 1));
    const buffer device = new_buffer(DEVICE, size);
    unsigned char *back = malloc(size);
    CHECK(back != NULL);
    write_buffer(&device, ptr);
    read_buffer(back, &device);
    CHECK(memcmp(back, ptr, size) == 0);
    free(back);
    end_buffer(&device);
}

unsigned char *map_pages(size_t size, int protection) {
    void *pages = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(pages != MAP_FAILED);
    return pages;
}

unsigned char *map_read_only(const void *bytes, size_t size) {
    FILE *file = tmpfile();
    CHECK(file != NULL);
    CHECK(fwrite(bytes, 1, size, file) == size && fflush(file) == 0);
    void *pages = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fileno(file), 0);
    fclose(file);
    CHECK(pages != MAP_FAILED);
    return pages;
}

void unmap_pages(void *pages, size_t size) {
    CHECK_EQ(munmap(pages, size), 0);
}
