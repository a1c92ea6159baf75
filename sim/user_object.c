#include "user_object.h"

#include "table.h"
#include "work.h"

struct sim_user_object {
    slot slot;
    sim_action destructor;
    uint64_t program_references;
    uint64_t graph_references;
};

static table objects = {.kind = TABLE_USER_OBJECT, .object_size = sizeof(sim_user_object)};

drv_result user_object_find(drv_user_object handle, sim_user_object **found) {
    *found = table_find(&objects, (uintptr_t)handle);
    return *found ? DRV_SUCCESS : violation(DRV_INVALID_VALUE);
}

drv_result user_object_disown(sim_user_object *object, unsigned count) {
    if (count > object->program_references) {
        return violation(DRV_INVALID_VALUE);
    }
    object->program_references -= count;
    return DRV_SUCCESS;
}

static void destroy_if_unused(sim_user_object *object) {
    if (object->program_references == 0 && object->graph_references == 0) {
        sim_work *work = work_create(NULL, &object->destructor);
        work_start(work);
        work_release(work);
        table_remove(&objects, object);
    }
}

void user_object_retain(sim_user_object *object) {
    object->graph_references++;
}

void user_object_release(sim_user_object *object) {
    object->graph_references--;
    destroy_if_unused(object);
}

drv_result cuUserObjectCreate(drv_user_object *object, void *user, drv_host_function destroy,
                              unsigned references, unsigned flags) {
    ENTER(cuUserObjectCreate);
    REQUIRE(object && destroy && references > 0 && flags == DRV_USER_OBJECT_NO_SYNC);
    sim_user_object *created = table_add(&objects);
    if (!created) {
        return DRV_OUT_OF_MEMORY;
    }
    created->destructor =
        (sim_action){.kind = ACTION_HOST_FUNCTION, .function = destroy, .user = user};
    created->program_references = references;
    *object = handle_of(created);
    return DRV_SUCCESS;
}

drv_result cuUserObjectRetain(drv_user_object object, unsigned count) {
    ENTER(cuUserObjectRetain);
    REQUIRE(count > 0);
    sim_user_object *found = NULL;
    TRY(user_object_find(object, &found));
    found->program_references += count;
    return DRV_SUCCESS;
}

drv_result cuUserObjectRelease(drv_user_object object, unsigned count) {
    ENTER(cuUserObjectRelease);
    REQUIRE(count > 0);
    sim_user_object *found = NULL;
    TRY(user_object_find(object, &found));
    TRY(user_object_disown(found, count));
    destroy_if_unused(found);
    return DRV_SUCCESS;
}
