#include "copy/produce.h"

#include "base/error.h"
#include "copy/route.h"

static cairn_status stage_in_errand(errand *e, staging *work) {
    side *far = work->is_upload ? &work->bus.dst : &work->bus.src;
    TRY(place_find(e->function, work->is_upload ? "dst" : "src", far->base, work->bus.row_bytes,
                   &far->place));
    TRY(errand_admit(e, &work->bus));
    return route_staged(e, work);
}

static cairn_status stage_flat(const void *device, size_t size, staging work, cairn_stream stream) {
    if (size == 0) {
        return CAIRN_OK;
    }
    work.unit = STAGED_ALIGNMENT;
    work.bus = (transfer){.row_bytes = size, .rows = 1, .slices = 1};
    (work.is_upload ? &work.bus.dst : &work.bus.src)->base = (char *)device;
    errand e;
    TRY(errand_begin(&e, "a staged copy", stream, true));
    return errand_end(&e, stage_in_errand(&e, &work));
}

cairn_status copy_produce(void *device_dst, size_t size, staged_visit write, void *user,
                          cairn_stream stream) {
    return stage_flat(device_dst, size, (staging){.is_upload = true, .visit = write, .user = user},
                      stream);
}

cairn_status copy_consume(const void *device_src, size_t size, staged_visit read, void *user,
                          cairn_stream stream) {
    return stage_flat(device_src, size, (staging){.visit = read, .user = user}, stream);
}
