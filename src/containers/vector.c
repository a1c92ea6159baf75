/* The calls on a vector, whose unit is an element. */
#include "base/error.h"
#include "containers/life.h"
#include "containers/send.h"
#include "containers/size.h"
#include "containers/upkeep.h"
#include "containers/zeros.h"
#include "copy/calls.h"

cairn_status cairn_vector_create(cairn_vector *vector, size_t element_size, int device,
                                 const cairn_container_options *options) {
    if (!vector) {
        return FAIL_NULL(vector);
    }
    const shape form = {.kind = KIND_VECTOR, .unit = element_size, .element_size = element_size};
    container *c = NULL;
    const cairn_status status = container_create(__func__, form, device, options, &c);
    *vector = (cairn_vector)c;
    return status;
}

cairn_status cairn_vector_destroy(cairn_vector vector, cairn_stream stream) {
    return container_destroy(__func__, vector, KIND_VECTOR, stream);
}

static cairn_status get_view(const visit *v, cairn_vector_view *view) {
    const container *c = v->container;
    TRY(size_share(v));
    *view = (cairn_vector_view){container_data(c), c->shape.unit, c->range};
    return CAIRN_OK;
}

cairn_status cairn_vector_get_view(cairn_vector vector, cairn_vector_view *view,
                                   cairn_stream stream) {
    if (!view) {
        return FAIL_NULL(view);
    }
    RETURN_VISIT(vector, KIND_VECTOR, stream, get_view(&v, view));
}

static cairn_status get_span(const visit *v, void **data, size_t *size) {
    cairn_range image;
    TRY(size_inspect(v, &image));
    *data = container_data(v->container);
    *size = v->container->size.units;
    return size_report(v, &image);
}

cairn_status cairn_vector_get_span(cairn_vector vector, cairn_vector_span *span_out,
                                   cairn_stream stream) {
    if (!span_out) {
        return FAIL_NULL(span);
    }
    RETURN_VISIT(vector, KIND_VECTOR, stream, get_span(&v, &span_out->data, &span_out->size));
}

cairn_status cairn_vector_get_size(cairn_vector vector, size_t *size, cairn_stream stream) {
    if (!size) {
        return FAIL_NULL(size);
    }
    void *data = NULL;
    RETURN_VISIT(vector, KIND_VECTOR, stream, get_span(&v, &data, size));
}

static void *element(const container *c, size_t index) {
    return (void *)((uintptr_t)container_data(c) + (index * c->shape.unit));
}

static cairn_status append(const visit *v, const void *src, size_t count) {
    const container *c = v->container;
    TRY(size_learn_to_change(v));
    if (count == 0) {
        return CAIRN_OK;
    }
    const tally grown = {.units = size_sum(c->size.units, count)};
    TRY(size_make_room(v, grown, false));
    TRY(zeros_forget(v));
    TRY(send_bytes(v, element(c, c->size.units), src, count * c->shape.unit));
    return size_set(v, grown);
}

cairn_status cairn_vector_append(cairn_vector vector, const void *src, size_t count,
                                 cairn_stream stream) {
    if (!src && count > 0) {
        return FAIL_NULL(src);
    }
    RETURN_VISIT(vector, KIND_VECTOR, stream, append(&v, src, count));
}

static cairn_status resize(const visit *v, size_t size) {
    const container *c = v->container;
    TRY(size_learn_to_change(v));
    if (size <= c->size.units) {
        return size_cut(v, (tally){.units = size});
    }
    TRY(size_make_room(v, (tally){.units = size}, false));
    TRY(zeros_extend(v, size));
    return size_set(v, (tally){.units = size});
}

cairn_status cairn_vector_resize(cairn_vector vector, size_t size, cairn_stream stream) {
    RETURN_VISIT(vector, KIND_VECTOR, stream, resize(&v, size));
}

cairn_status cairn_vector_clear(cairn_vector vector, cairn_stream stream) {
    RETURN_VISIT(vector, KIND_VECTOR, stream, size_clear(&v));
}

cairn_status cairn_vector_reserve(cairn_vector vector, size_t capacity, cairn_stream stream) {
    RETURN_VISIT(vector, KIND_VECTOR, stream, size_make_room(&v, (tally){.units = capacity}, true));
}

cairn_status cairn_vector_trim(cairn_vector vector, cairn_stream stream) {
    RETURN_VISIT(vector, KIND_VECTOR, stream, size_trim(&v));
}

static cairn_status read_elements(const visit *v, void *dst, size_t first, size_t count) {
    const container *c = v->container;
    TRY(size_learn_to_change(v));
    TRY(container_check_range(v, first, count, c->size.units));
    return copy_for(v->function, dst, element(c, first), count * c->shape.unit, v->stream);
}

cairn_status cairn_vector_read(cairn_vector vector, void *dst, size_t first, size_t count,
                               cairn_stream stream) {
    if (!dst && count > 0) {
        return FAIL_NULL(dst);
    }
    RETURN_VISIT(vector, KIND_VECTOR, stream, read_elements(&v, dst, first, count));
}

static cairn_status write_elements(const visit *v, size_t first, const void *src, size_t count) {
    const container *c = v->container;
    TRY(size_learn_to_change(v));
    TRY(container_check_range(v, first, count, c->size.units));
    return send_bytes(v, element(c, first), src, count * c->shape.unit);
}

cairn_status cairn_vector_write(cairn_vector vector, size_t first, const void *src, size_t count,
                                cairn_stream stream) {
    if (!src && count > 0) {
        return FAIL_NULL(src);
    }
    RETURN_VISIT(vector, KIND_VECTOR, stream, write_elements(&v, first, src, count));
}

cairn_status cairn_vector_get_stats(cairn_vector vector, cairn_container_stats *stats,
                                    cairn_stream stream) {
    RETURN_VISIT(vector, KIND_VECTOR, stream, container_get_stats(&v, stats));
}

cairn_status cairn_vector_check(cairn_vector vector, cairn_stream stream) {
    RETURN_VISIT(vector, KIND_VECTOR, stream, container_check(&v));
}
