#include "vm/segment.h"

#include "base/error.h"
#include "base/size.h"
#include "host/pin.h"
#include "range/table.h"
#include "trace/nvtx.h"

#include <stdlib.h>

/* Past this, reservations are frugal: the process has other uses for its addresses. */
#define LAVISH_ADDRESSES (2048 * GIB)
#define FRUGAL_RESERVATION GIB

static atomic_size_t reserved_bytes;

static cairn_status quiet_status(drv_result result, const char *doing) {
    return result == DRV_OUT_OF_MEMORY ? CAIRN_OUT_OF_MEMORY : driver_status(result, doing);
}

static chunk *chunk_at(const store *s, const segment *seg, uintptr_t address) {
    return &seg->chunks[(address - seg->base) / s->granule];
}

static cairn_status finish_segment(store *s, segment *seg, segment **out) {
    if ((seg->base + seg->size) >> TABLE_ADDRESS_BITS) {
        if (segment_destroy(s, seg) != CAIRN_OK) {
            free(seg->chunks);
            free(seg);
        }
        return FAIL(CAIRN_UNSUPPORTED, "the driver gave an address of more than %d bits",
                    TABLE_ADDRESS_BITS);
    }
    *out = seg;
    return CAIRN_OK;
}

cairn_status segment_take_addresses(const store *s, segment *seg, size_t least, size_t wanted,
                                    uintptr_t hint) {
    least = round_up(least, s->granule);
    size_t size = size_max(least, round_up(wanted, s->granule));
    drv_address base = 0;
    hint = round_up(hint, s->granule);
    drv_result result = driver.address_reserve(&base, size, s->granule, hint, 0);
    while ((result == DRV_OUT_OF_MEMORY || result == DRV_INVALID_VALUE) && (hint || size > least)) {
        size = hint ? size : size_max(least, round_up(size / 2, s->granule));
        hint = 0;
        result = driver.address_reserve(&base, size, s->granule, 0, 0);
    }
    TRY(quiet_status(result, "reserving addresses"));
    seg->base = base;
    seg->size = size;
    return CAIRN_OK;
}

cairn_status segment_give_addresses(const segment *seg) {
    return driver_status(driver.address_free(seg->base, seg->size), "releasing addresses");
}

cairn_status segment_reserve(store *s, size_t least, size_t wanted, segment **out) {
    if (reserved_bytes > LAVISH_ADDRESSES) {
        wanted = size_min(wanted, size_max(FRUGAL_RESERVATION, 4 * least));
    }
    segment *seg = calloc(1, sizeof *seg);
    chunk *chunks =
        calloc(round_up(size_max(least, wanted), s->granule) / s->granule, sizeof *chunks);
    const cairn_status status =
        seg && chunks ? segment_take_addresses(s, seg, least, wanted, 0) : FAIL_HOST_MEMORY();
    if (status != CAIRN_OK) {
        free(chunks);
        free(seg);
        return status;
    }
    reserved_bytes += seg->size;
    seg->chunks = chunks;
    return finish_segment(s, seg, out);
}

static drv_result allocate_plain(const store *s, context *ctx, size_t size, drv_address *base) {
    if (s->kind == CAIRN_KIND_PINNED) {
        void *memory = NULL;
        const drv_result result = pin_allocate(ctx, size, &memory);
        *base = (uintptr_t)memory;
        return result;
    }
    drv_result result = context_enter(ctx);
    if (result == DRV_SUCCESS) {
        result = s->kind == CAIRN_KIND_MANAGED ? driver.managed_alloc(base, size, DRV_ATTACH_GLOBAL)
                                               : driver.memory_alloc(base, size);
        context_leave();
    }
    return result;
}

cairn_status segment_allocate(store *s, context *ctx, size_t size, segment **out) {
    NVTX_RANGE("take memory");
    if (!store_charge(s, size)) {
        return CAIRN_OUT_OF_MEMORY;
    }
    segment *seg = calloc(1, sizeof *seg);
    drv_address base = 0;
    const drv_result result = seg ? allocate_plain(s, ctx, size, &base) : DRV_OUT_OF_MEMORY;
    if (result != DRV_SUCCESS) {
        const cairn_status status =
            seg ? quiet_status(result, "allocating memory") : FAIL_HOST_MEMORY();
        store_refund(s, size);
        free(seg);
        return status;
    }
    store_note_peak(s);
    *seg = (segment){.base = base, .size = size, .context = ctx};
    return finish_segment(s, seg, out);
}

static drv_result free_plain(const store *s, const segment *seg) {
    if (s->kind == CAIRN_KIND_PINNED) {
        return pin_free(seg->context, (void *)seg->base, seg->size);
    }
    drv_result result = context_enter_if_alive(seg->context);
    if (result == DRV_SUCCESS) {
        result = driver.memory_free(seg->base);
        context_leave();
    }
    return result == DRV_CONTEXT_DESTROYED ? DRV_SUCCESS : result; /* it died with the context */
}

cairn_status segment_destroy(store *s, segment *seg) {
    NVTX_RANGE("release memory");
    if (seg->chunks) {
        TRY(segment_give_addresses(seg));
        reserved_bytes -= seg->size;
    } else {
        TRY(driver_status(free_plain(s, seg), "releasing memory"));
        store_refund(s, seg->size);
    }
    free(seg->chunks);
    free(seg);
    return CAIRN_OK;
}

static drv_result grant(uintptr_t address, size_t size, uint64_t devices) {
    drv_access access[MAX_DEVICES];
    size_t count = 0;
    for (; devices; devices &= devices - 1) {
        access[count++] = (drv_access){.location = {DRV_LOCATION_DEVICE, __builtin_ctzl(devices)},
                                       .flags = DRV_ACCESS_READ_WRITE};
    }
    return driver.set_access(address, size, access, count);
}

static drv_result map_chunk(const store *s, chunk *c, uintptr_t address) {
    const drv_result result = driver.map(address, c->granules * s->granule, 0, c->memory, 0);
    c->mapped = result == DRV_SUCCESS;
    return result;
}

static drv_result own_chunk(const store *s, const segment *seg, uintptr_t address, size_t size,
                            drv_memory memory) {
    chunk *c = chunk_at(s, seg, address);
    *c = (chunk){.memory = memory,
                 .granules = (uint32_t)(size / s->granule),
                 .has_handle = true,
                 .charged = true};
    return map_chunk(s, c, address);
}

/* A device offers fabric handles even where the machine is not set up for them. */
static drv_result create_memory(store *s, size_t size, drv_memory *memory) {
    drv_memory_properties properties = store_properties(s);
    drv_result result = driver.memory_create(memory, size, &properties, 0);
    if ((result == DRV_NOT_PERMITTED || result == DRV_NOT_SUPPORTED) &&
        (s->handle_types & DRV_HANDLE_FABRIC)) {
        s->handle_types &= ~DRV_HANDLE_FABRIC;
        properties = store_properties(s);
        result = driver.memory_create(memory, size, &properties, 0);
    }
    return result;
}

/* The range has been charged; refunds the part that no chunk comes to own. */
static drv_result create_chunks(store *s, const segment *seg, uintptr_t at, uintptr_t end,
                                size_t chunk_size) {
    drv_result result = DRV_SUCCESS;
    while (at < end && result == DRV_SUCCESS) {
        const size_t size = size_min(chunk_size, end - at);
        drv_memory memory = 0;
        result = create_memory(s, size, &memory);
        if (result == DRV_SUCCESS) {
            result = own_chunk(s, seg, at, size, memory);
            at += size;
        }
    }
    store_refund(s, end - at);
    return result;
}

cairn_status segment_fill(store *s, segment *seg, uintptr_t address, size_t size, size_t chunk_size,
                          const chunk_ref *donors, size_t donor_count) {
    NVTX_RANGE("map memory");
    size_t donated = 0;
    for (size_t i = 0; i < donor_count; i++) {
        donated += donors[i].size;
    }
    if (!store_charge(s, size - donated)) {
        return CAIRN_OUT_OF_MEMORY;
    }
    drv_result result = create_chunks(s, seg, address + donated, address + size, chunk_size);
    uintptr_t at = address;
    for (size_t i = 0; i < donor_count && result == DRV_SUCCESS; at += donors[i++].size) {
        const chunk *from = chunk_at(s, donors[i].segment, donors[i].address);
        chunk *to = chunk_at(s, seg, at);
        *to = (chunk){.memory = from->memory, .granules = from->granules};
        result = map_chunk(s, to, at);
    }
    if (result == DRV_SUCCESS) {
        result = grant(address, size, store_devices(s));
    }
    TRY(quiet_status(result, "mapping memory"));

    at = address;
    for (size_t i = 0; i < donor_count; at += donors[i++].size) {
        chunk *from = chunk_at(s, donors[i].segment, donors[i].address);
        *chunk_at(s, seg, at) = *from;
        from->has_handle = false;
        from->charged = false;
    }
    store_note_peak(s);
    return CAIRN_OK;
}

cairn_status segment_import(store *s, segment *seg, int descriptor) {
    drv_memory memory = 0;
    drv_result result =
        driver.memory_import(&memory, (void *)(uintptr_t)descriptor, DRV_HANDLE_DESCRIPTOR);
    if (result == DRV_SUCCESS) {
        store_charge(s, seg->size); /* it has no limit */
        result = own_chunk(s, seg, seg->base, seg->size, memory);
    }
    if (result == DRV_SUCCESS) {
        result = grant(seg->base, seg->size, store_devices(s));
    }
    if (result == DRV_INVALID_DEVICE || result == DRV_NOT_SUPPORTED) {
        return FAIL(CAIRN_UNSUPPORTED,
                    "device %d cannot reach the block. The exporter's device must be visible to "
                    "this process (CUDA_VISIBLE_DEVICES), and be that device or a peer of it",
                    s->device);
    }
    TRY(driver_status(result, "mapping another process's memory"));
    store_note_peak(s);
    return CAIRN_OK;
}

static drv_result drop_chunk(store *s, chunk *c, uintptr_t address) {
    const size_t size = c->granules * s->granule;
    drv_result result = c->mapped ? driver.unmap(address, size) : DRV_SUCCESS;
    if (result != DRV_SUCCESS) {
        return result;
    }
    c->mapped = false;
    result = c->has_handle ? driver.memory_release(c->memory) : DRV_SUCCESS;
    if (result == DRV_SUCCESS) {
        store_refund(s, c->charged ? size : 0);
        *c = (chunk){0};
    }
    return result;
}

chunk_ref segment_next_chunk(const store *s, segment *seg, uintptr_t from, uintptr_t to) {
    for (uintptr_t at = round_up(from, s->granule); at < to; at += s->granule) {
        const size_t size = chunk_at(s, seg, at)->granules * s->granule;
        if (size > 0) {
            return (chunk_ref){.segment = seg, .address = at, .size = at + size <= to ? size : 0};
        }
    }
    return (chunk_ref){0};
}

drv_result segment_drop(store *s, segment *seg, uintptr_t address, size_t size) {
    NVTX_RANGE("unmap memory");
    const uintptr_t end = address + size;
    drv_result result = DRV_SUCCESS;
    for (chunk_ref ref = segment_next_chunk(s, seg, address, end);
         ref.size > 0 && result == DRV_SUCCESS;
         ref = segment_next_chunk(s, seg, ref.address + ref.size, end)) {
        result = drop_chunk(s, chunk_at(s, seg, ref.address), ref.address);
    }
    return result;
}

drv_result segment_allow(const store *s, segment *seg, int device) {
    const uintptr_t end = seg->base + seg->size;
    drv_result result = DRV_SUCCESS;
    for (chunk_ref ref = segment_next_chunk(s, seg, seg->base, end);
         ref.size > 0 && result == DRV_SUCCESS;
         ref = segment_next_chunk(s, seg, ref.address + ref.size, end)) {
        if (chunk_at(s, seg, ref.address)->mapped) {
            result = grant(ref.address, ref.size, (uint64_t)1 << device);
        }
    }
    return result;
}
