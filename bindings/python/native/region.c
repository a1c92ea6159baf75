#include "region.h"

#include <stdlib.h>
#include <string.h>
#include <structmember.h>

#define MOST_BYTES (PY_SSIZE_T_MAX / 2)

/* What a region is made from. */
typedef struct outline {
    PyObject *dtype;
    Py_ssize_t itemsize;
    Py_ssize_t count;
    bool has_strides; /* or it is packed in C's order */
    axis axes[MOST_AXES];
} outline;

static PyObject *region_type;

static struct {
    PyObject *dtype, *hasobject, *itemsize, *subdtype;
} names;

int as_region(PyObject *object, void *out) {
    const bool is_region = Py_IS_TYPE(object, (PyTypeObject *)region_type);
    if (!is_region) {
        PyErr_Format(PyExc_TypeError, "%R is no region", object);
    }
    *(const region **)out = (const region *)object;
    return is_region;
}

static PyObject *tuple_of(const axis *axes, Py_ssize_t count, bool is_of_strides) {
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++) {
        PyObject *item = PyLong_FromSsize_t(is_of_strides ? axes[i].stride : axes[i].length);
        if (!item || PyTuple_SetItem(tuple, i, item) < 0) {
            Py_CLEAR(tuple);
        }
    }
    return tuple;
}

static bool read_type(outline *o, PyObject *dtype) {
    PyObject *has_objects = PyObject_GetAttr(dtype, names.hasobject);
    PyObject *itemsize = has_objects == Py_False ? PyObject_GetAttr(dtype, names.itemsize) : NULL;
    if (has_objects && has_objects != Py_False) {
        PyErr_Format(PyExc_TypeError,
                     "elements of type %S refer to Python's memory, and cannot be moved as bytes",
                     dtype);
    }
    const bool is_plain = itemsize && as_size(itemsize, &o->itemsize);
    Py_XDECREF(has_objects);
    Py_XDECREF(itemsize);
    o->dtype = dtype;
    return is_plain;
}

static bool begin_outline(outline *o, PyObject *dtype) {
    o->count = 0;
    o->has_strides = false;
    return read_type(o, dtype);
}

static bool add_axis(outline *o, Py_ssize_t length, Py_ssize_t stride) {
    if (o->count == MOST_AXES) {
        PyErr_Format(PyExc_ValueError, "an array has at most %d axes", MOST_AXES);
        return false;
    }
    o->axes[o->count++] = (axis){length, stride};
    return true;
}

/* One that is too large is clipped, and refused later. */
static bool read_number(PyObject *item, Py_ssize_t *number) {
    *number = item ? PyNumber_AsSsize_t(item, NULL) : -1;
    return *number != -1 || !PyErr_Occurred();
}

/* The shape is a number or a sequence. The strides are a tuple, or None. */
static bool read_axes(outline *o, PyObject *shape, PyObject *strides) {
    Py_ssize_t length = 0;
    Py_ssize_t stride = 0;
    if (PyLong_Check(shape) ||
        (!PyTuple_Check(shape) && !PyObject_HasAttrString(shape, "__len__"))) {
        return read_number(shape, &length) && add_axis(o, length, 0);
    }
    PyObject *lengths = PySequence_Tuple(shape);
    const Py_ssize_t count = lengths ? PyTuple_Size(lengths) : 0;
    bool is_read = lengths != NULL;
    o->has_strides = strides != Py_None;
    if (is_read && o->has_strides && PyTuple_Size(strides) != count) {
        PyErr_Format(PyExc_ValueError, "the strides %R do not fit the shape %R", strides, shape);
        is_read = false;
    }
    for (Py_ssize_t i = 0; is_read && i < count; i++) {
        is_read = read_number(PyTuple_GetItem(lengths, i), &length) &&
                  (!o->has_strides || read_number(PyTuple_GetItem(strides, i), &stride)) &&
                  add_axis(o, length, stride);
    }
    Py_XDECREF(lengths);
    return is_read;
}

/* Gives NULL, or what is wrong. */
static const char *lay_out(region *r, const outline *o) {
    Py_ssize_t largest_stride = r->itemsize; /* which must fit even if there are no elements */
    r->nbytes = r->itemsize;
    for (Py_ssize_t i = o->count - 1; i >= 0; i--) {
        const Py_ssize_t length = o->axes[i].length;
        if (length < 0) {
            return "has a negative length";
        }
        if (length > 0 && (__builtin_mul_overflow(largest_stride, length, &largest_stride) ||
                           largest_stride > MOST_BYTES || length > MOST_BYTES)) {
            return "is too large";
        }
        r->axes[i] = (axis){length, r->nbytes};
        r->nbytes *= length;
    }
    r->c_contiguous = true;
    r->first = r->ptr;
    r->end = r->ptr + (size_t)r->itemsize;
    for (Py_ssize_t i = 0; r->nbytes > 0 && i < o->count; i++) {
        axis *a = &r->axes[i];
        if (o->has_strides && a->length > 1) { /* the stride of a lone element says nothing */
            r->c_contiguous &= a->stride == o->axes[i].stride;
            a->stride = o->axes[i].stride;
        }
        Py_ssize_t reach = 0;
        const bool overflows = __builtin_mul_overflow(a->length - 1, a->stride, &reach);
        *(reach < 0 ? &r->first : &r->end) += (uintptr_t)reach;
        if (overflows || r->end - r->first > MOST_BYTES) {
            return "has strides that are too large";
        }
    }
    return NULL;
}

static PyObject *make_region(const outline *o, uintptr_t ptr, PyObject *owner, bool readonly) {
    region *r = (region *)PyType_GenericAlloc((PyTypeObject *)region_type, o->count);
    if (!r) {
        return NULL;
    }
    const bool is_view = Py_IS_TYPE(owner, (PyTypeObject *)region_type);
    r->owner = Py_NewRef(is_view ? ((region *)owner)->owner : owner); /* so that no chain forms */
    r->dtype = Py_NewRef(o->dtype);
    r->itemsize = o->itemsize;
    r->ptr = ptr;
    r->readonly = readonly;
    const char *fault = lay_out(r, o);
    if (!fault) {
        return (PyObject *)r;
    }
    Py_DECREF((PyObject *)r);
    PyObject *shape = tuple_of(o->axes, o->count, false);
    if (shape) {
        PyErr_Format(PyExc_ValueError, "an array of the shape %R and the type %S %s", shape,
                     o->dtype, fault);
        Py_DECREF(shape);
    }
    return NULL;
}

static PyObject *region_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    (void)type;
    (void)keywords;
    void *ptr = NULL;
    PyObject *shape = NULL;
    PyObject *strides = NULL;
    PyObject *dtype = NULL;
    PyObject *owner = NULL;
    int readonly = 0;
    outline o;
    if (!PyArg_ParseTuple(arguments, "O&OOOO|p", as_pointer, &ptr, &shape, &strides, &dtype, &owner,
                          &readonly) ||
        !begin_outline(&o, dtype) || !read_axes(&o, shape, strides)) {
        return NULL;
    }
    return make_region(&o, (uintptr_t)ptr, owner, readonly);
}

/* As in NumPy, a type that has a shape of its own adds axes, and so may its elements' type. */
static bool add_axes_of_type(outline *o) {
    for (;;) {
        PyObject *parts = PyObject_GetAttr(o->dtype, names.subdtype);
        PyObject *element = NULL; /* which the outer type keeps alive */
        PyObject *shape = NULL;
        const bool is_read =
            parts && (parts == Py_None || (PyArg_ParseTuple(parts, "OO", &element, &shape) &&
                                           read_type(o, element) && read_axes(o, shape, Py_None)));
        Py_XDECREF(parts);
        if (!is_read || !element) {
            return is_read;
        }
    }
}

/* A region with no memory yet. */
static PyObject *layout(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *shape = NULL;
    PyObject *dtype = NULL;
    outline o;
    const bool is_read = PyArg_UnpackTuple(arguments, "layout", 2, 2, &shape, &dtype) &&
                         begin_outline(&o, dtype) && read_axes(&o, shape, Py_None) &&
                         add_axes_of_type(&o);
    return is_read ? make_region(&o, 0, Py_None, false) : NULL;
}

/* The buffer is asked for no format, which NumPy cannot give for some types. */
static PyObject *host_region(PyObject *module, PyObject *array) {
    (void)module;
    PyObject *dtype = PyObject_GetAttr(array, names.dtype);
    PyObject *made = NULL;
    outline o;
    Py_buffer view;
    if (dtype && begin_outline(&o, dtype) && PyObject_GetBuffer(array, &view, PyBUF_STRIDES) == 0) {
        bool fits = o.has_strides = true;
        for (int i = 0; fits && i < view.ndim; i++) {
            fits = add_axis(&o, view.shape[i], view.strides[i]);
        }
        made = fits ? make_region(&o, (uintptr_t)view.buf, array, view.readonly) : NULL;
        PyBuffer_Release(&view);
    }
    Py_XDECREF(dtype);
    return made;
}

static void trace_outline(outline *o, const region *r) {
    o->dtype = r->dtype;
    o->itemsize = r->itemsize;
    o->count = count_axes(r);
    o->has_strides = true;
    memcpy(o->axes, r->axes, (size_t)o->count * sizeof *o->axes);
}

/* The same elements in other memory. */
static PyObject *region_at(PyObject *self, PyObject *arguments) {
    PyObject *address = NULL;
    PyObject *owner = NULL;
    void *ptr = NULL;
    if (!PyArg_UnpackTuple(arguments, "at", 2, 2, &address, &owner) ||
        !as_pointer(address, (void *)&ptr)) {
        return NULL;
    }
    outline o;
    trace_outline(&o, (region *)self);
    return make_region(&o, (uintptr_t)ptr, owner, ((region *)self)->readonly);
}

/* A layout without gaps whose axes lie in the same order; in C's, if elements repeat. */
static PyObject *region_packed(PyObject *self, PyObject *nothing) {
    (void)nothing;
    const region *r = (region *)self;
    outline o;
    trace_outline(&o, r);
    for (Py_ssize_t i = 0; i < o.count; i++) {
        const Py_ssize_t own = labs(r->axes[i].stride);
        o.has_strides &= own != 0;
        o.axes[i].stride = r->itemsize;
        for (Py_ssize_t j = 0; j < o.count; j++) {
            const Py_ssize_t other = labs(r->axes[j].stride);
            o.axes[i].stride *= other < own || (other == own && j < i) ? r->axes[j].length : 1;
        }
    }
    return make_region(&o, 0, Py_None, false);
}

static PyObject *get_axes(PyObject *self, void *is_of_strides) {
    const region *r = (region *)self;
    return tuple_of(r->axes, count_axes(r), is_of_strides != NULL);
}

static int region_traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(((region *)self)->owner);
    Py_VISIT((PyObject *)Py_TYPE(self));
    return 0;
}

static void region_dealloc(PyObject *self) {
    PyObject_GC_UnTrack(self);
    Py_DECREF(((region *)self)->dtype);
    Py_DECREF(((region *)self)->owner);
    PyObject_GC_Del(self);
    Py_DECREF(region_type);
}

#define MEMBER(name, type) {#name, type, offsetof(region, name), READONLY, NULL}

static bool intern(PyObject **name, const char *text) {
    *name = PyUnicode_InternFromString(text);
    return *name != NULL;
}

bool add_regions(PyObject *module) {
    static PyMemberDef members[] = {
        MEMBER(ptr, T_ULONG),         MEMBER(first, T_ULONG),     MEMBER(end, T_ULONG),
        MEMBER(dtype, T_OBJECT_EX),   MEMBER(nbytes, T_PYSSIZET), MEMBER(readonly, T_BOOL),
        MEMBER(c_contiguous, T_BOOL), MEMBER(owner, T_OBJECT_EX), {0}};
    static PyGetSetDef axes[] = {
        {"shape", get_axes, NULL, NULL, NULL}, {"strides", get_axes, NULL, NULL, axes}, {0}};
    static PyMethodDef methods[] = {METHOD("at", region_at, METH_VARARGS, "$self, ptr, owner"),
                                    METHOD("packed", region_packed, METH_NOARGS, "$self"),
                                    {0}};
    static PyType_Slot slots[] = {
        {Py_tp_doc, "Region(ptr, shape, strides, dtype, owner, readonly=False, /)\n--\n\n"},
        {Py_tp_new, (void *)region_new},
        {Py_tp_dealloc, (void *)region_dealloc},
        {Py_tp_traverse, (void *)region_traverse},
        {Py_tp_members, members},
        {Py_tp_getset, axes},
        {Py_tp_methods, methods},
        {0}};
    static PyType_Spec spec = {"cairn._native.Region", sizeof(region), sizeof(axis),
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC, slots};
    static PyMethodDef functions[] = {
        METHOD("layout", layout, METH_VARARGS, "$module, shape, dtype"),
        METHOD("host_region", host_region, METH_O, "$module, array"),
        {0}};
    if (!intern(&names.dtype, "dtype") || !intern(&names.hasobject, "hasobject") ||
        !intern(&names.itemsize, "itemsize") || !intern(&names.subdtype, "subdtype")) {
        return false;
    }
    region_type = PyType_FromSpec(&spec);
    return PyModule_AddObjectRef(module, "Region", region_type) == 0 &&
           PyModule_AddFunctions(module, functions) == 0;
}
