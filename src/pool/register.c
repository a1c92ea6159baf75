/* cairn_register. A pinned pool whose context has ended must get its own registration back first:
 * one for a single block would stand in the way of that. */
#include "base/error.h"
#include "host/registration.h"
#include "pool/atlas.h"
#include "pool/registry.h"

cairn_status cairn_register(void *ptr, size_t size) {
    if (size == 0) {
        return CAIRN_OK;
    }
    stream_call call;
    TRY(call_begin(&call, CAIRN_ANY_STREAM, CAIRN_CURRENT_DEVICE, NULL));
    pool *p = atlas_find((uintptr_t)ptr).pool;
    cairn_status status =
        p && p->store.kind == CAIRN_KIND_PINNED ? registry_admit(p, call.context) : CAIRN_OK;
    if (status == CAIRN_OK) {
        status = registration_add(call.context, ptr, size);
    }
    call_end(&call);
    return status;
}
