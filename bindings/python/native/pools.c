/* Statistics, trimming and labels. */
#include "binding.h"

/* Reads the statistics, or without `s` resets their peaks. */
static cairn_status visit_pool(cairn_kind kind, int device, cairn_pool_stats *s) {
    cairn_pool pool = NULL;
    const cairn_status status = cairn_get_default_pool(&pool, kind, device);
    if (status != CAIRN_OK) {
        return status;
    }
    return s ? cairn_pool_get_stats(pool, s) : cairn_pool_reset_peaks(pool);
}

static bool visit_stats(PyObject *arguments, cairn_pool_stats *s) {
    int device = 0;
    int is_pinned = 0;
    if (!PyArg_ParseTuple(arguments, "ip", &device, &is_pinned)) {
        return false;
    }
    const cairn_kind kind = is_pinned ? CAIRN_KIND_PINNED : CAIRN_KIND_DEVICE;
    cairn_status status = CAIRN_OK;
    WITHOUT_GIL(status = visit_pool(kind, device, s));
    if (status != CAIRN_OK) {
        raise_status(status);
    }
    return status == CAIRN_OK;
}

static PyObject *stats(PyObject *module, PyObject *arguments) {
    (void)module;
    cairn_pool_stats s = {0};
    if (!visit_stats(arguments, &s)) {
        return NULL;
    }
    return Py_BuildValue("kkkkkkkk", s.live_bytes, s.peak_live_bytes, s.held_bytes,
                         s.peak_held_bytes, s.live_blocks, s.allocations, s.frees, s.failures);
}

static PyObject *reset_peaks(PyObject *module, PyObject *arguments) {
    (void)module;
    return visit_stats(arguments, NULL) ? NONE : NULL;
}

static PyObject *trim(PyObject *module, PyObject *nothing) {
    (void)module;
    (void)nothing;
    destroy_parked_vectors();
    RETURN_CALL(cairn_trim());
}

static PyObject *push_label(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *text = NULL;
    if (!PyArg_ParseTuple(arguments, "s:label", &text)) {
        return NULL;
    }
    const cairn_status status = cairn_label_push(text);
    return status == CAIRN_OK ? NONE : raise_status(status);
}

static PyObject *pop_label(PyObject *module, PyObject *nothing) {
    (void)module;
    (void)nothing;
    const cairn_status status = cairn_label_pop();
    return status == CAIRN_OK ? NONE : raise_status(status);
}

bool add_pools(PyObject *module) {
    static PyMethodDef functions[] = {
        METHOD("stats", stats, METH_VARARGS, "$module, device, pinned"),
        METHOD("reset_peaks", reset_peaks, METH_VARARGS, "$module, device, pinned"),
        METHOD("trim", trim, METH_NOARGS, "$module"),
        METHOD("push_label", push_label, METH_VARARGS, "$module, text"),
        METHOD("pop_label", pop_label, METH_NOARGS, "$module"),
        {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
