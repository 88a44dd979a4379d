// A compiled network as a callable on NumPy arrays. An array that already has the network's type
// and layout is read where it lies, and the code runs without the GIL.
#include "binding.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>
#include <stdbool.h>
#include <structmember.h>

#include "graph/standing.h"
#include "nn_runtime.h"

typedef struct {
    PyObject base;
    PyObject *owner;
    const struct nn_info *info;
    int threads;
    nnrt_pool *pool;
} Network;

static int type_number(const struct nn_info *info) {
    return info->type == NN_F32 ? NPY_FLOAT32 : NPY_FLOAT64;
}

static bool is_ready(PyObject *object, const struct nn_info *info) {
    return PyArray_Check(object) && PyArray_TYPE((PyArrayObject *)object) == type_number(info) &&
           PyArray_ISCARRAY_RO((PyArrayObject *)object);
}

// The masked entries of a masked array become NaN, and so do the rows that hold them.
static PyObject *plain_array(PyObject *object) {
    if (!PyArray_Check(object) || !PyObject_HasAttrString(object, "filled"))
        return PyArray_FROM_O(object);
    PyObject *floats = PyObject_CallMethod(object, "__mul__", "d", 1.0);
    PyObject *filled = floats ? PyObject_CallMethod(floats, "filled", "d", (double)NAN) : NULL;
    PyObject *array = filled ? PyArray_FROM_O(filled) : NULL;
    Py_XDECREF(floats);
    Py_XDECREF(filled);
    return array;
}

static PyArrayObject *convert_points(PyObject *object, const struct nn_info *info) {
    if (PyArray_CheckExact(object) && is_ready(object, info))
        return (PyArrayObject *)Py_NewRef(object);
    PyArrayObject *array = (PyArrayObject *)plain_array(object);
    if (!array)
        return NULL;
    PyObject *points = NULL;
    if (strchr("biufO", PyArray_DESCR(array)->kind))
        points = PyArray_FROM_OTF((PyObject *)array, type_number(info),
                                  NPY_ARRAY_IN_ARRAY | NPY_ARRAY_FORCECAST);
    else
        PyErr_Format(PyExc_TypeError, "points must be real numbers, not %S", PyArray_DESCR(array));
    Py_DECREF(array);
    return (PyArrayObject *)points;
}

static bool check_shape(PyArrayObject *x, const struct nn_info *info) {
    int rank = PyArray_NDIM(x);
    if ((rank ? (size_t)PyArray_DIM(x, rank - 1) : 1) == info->inputs)
        return true;
    PyObject *shape = PyArray_IntTupleFromIntp(rank, PyArray_DIMS(x));
    if (shape)
        PyErr_Format(PyExc_ValueError, "%s takes an array of shape (..., %zu), not %S%s",
                     info->name, info->inputs, shape,
                     info->inputs == 1 ? "; x[..., None] makes each number a point" : "");
    Py_XDECREF(shape);
    return false;
}

static bool overlap(PyArrayObject *a, PyArrayObject *b) {
    uintptr_t a_start = (uintptr_t)PyArray_DATA(a), b_start = (uintptr_t)PyArray_DATA(b);
    return a_start < b_start + PyArray_NBYTES(b) && b_start < a_start + PyArray_NBYTES(a);
}

static PyObject *make_values(PyArrayObject *x, PyObject *out, const struct nn_info *info) {
    npy_intp shape[NPY_MAXDIMS];
    int rank = PyArray_NDIM(x) ? PyArray_NDIM(x) : 1;
    for (int i = 0; i < rank - 1; i++)
        shape[i] = PyArray_DIM(x, i);
    shape[rank - 1] = (npy_intp)info->outputs;
    if (out == Py_None)
        return PyArray_SimpleNew(rank, shape, type_number(info));
    PyArrayObject *y = (PyArrayObject *)out;
    if (!is_ready(out, info) || !PyArray_ISWRITEABLE(y) || PyArray_NDIM(y) != rank ||
        !PyArray_CompareLists(PyArray_DIMS(y), shape, rank) || overlap(x, y))
        return PyErr_Format(PyExc_ValueError,
                            "out must be a writable, contiguous float%d array apart from x, with "
                            "the shape of x but for %zu in the last axis",
                            8 * (int)info->type, info->outputs);
    return Py_NewRef(out);
}

static bool evaluate(const Network *network, PyArrayObject *x, PyArrayObject *y, int threads) {
    const struct nn_info *info = network->info;
    bool one_point = PyArray_NDIM(x) <= 1;
    size_t rows = one_point ? 1 : PyArray_SIZE(x) / info->inputs;
    const void *inputs = PyArray_DATA(x);
    void *outputs = PyArray_DATA(y);
    PyThreadState *state = PyEval_SaveThread();
    int failed = one_point ? info->point(inputs, outputs)
                           : nnrt_pool_run(network->pool, info, rows, inputs, outputs, threads);
    PyEval_RestoreThread(state);
    if (failed)
        PyErr_NoMemory();
    return !failed;
}

static PyObject *network_call(PyObject *self, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"x", "out", "threads", NULL};
    const Network *network = (Network *)self;
    PyObject *points, *out = Py_None;
    int threads = network->threads;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O|$Oi", names, &points, &out, &threads))
        return NULL;
    if (threads < 0 || threads > NNRT_MAX_THREADS)
        return PyErr_Format(PyExc_ValueError,
                            "threads must be from 1 to %d, or 0 for every processor, not %d",
                            NNRT_MAX_THREADS, threads);
    PyArrayObject *x = convert_points(points, network->info);
    if (!x)
        return NULL;
    PyObject *y = check_shape(x, network->info) ? make_values(x, out, network->info) : NULL;
    if (y && !evaluate(network, x, (PyArrayObject *)y, threads))
        Py_CLEAR(y);
    Py_DECREF(x);
    return y;
}

// Version 1 does not say what its claim rests on, so that counts as only claimed.
static const char *claim_standing(const struct nn_info *info) {
    if (info->approximation_bound < 0)
        return NULL;
    uint32_t standing = info->abi_version >= 2 ? info->approximation_standing : NN_CLAIMED;
    return standing_name(standing == NN_PROVED  ? STANDING_PROVED
                         : standing == NN_LEMMA ? STANDING_LEMMA
                                                : STANDING_CLAIMED);
}

static PyObject *network_describe(PyObject *self, PyObject *Py_UNUSED(arguments)) {
    const struct nn_info *info = ((Network *)self)->info;
    Py_ssize_t bytes = (Py_ssize_t)(info->inputs * sizeof(double));
    return Py_BuildValue("snnIddzzy#y#", info->name, (Py_ssize_t)info->inputs,
                         (Py_ssize_t)info->outputs, info->type, info->rounding_bound,
                         info->approximation_bound, claim_standing(info),
                         info->abi_version >= 2 ? info->arithmetic : NULL, info->domain_low, bytes,
                         info->domain_high, bytes);
}

static void network_free(PyObject *self) {
    nnrt_pool_free(((Network *)self)->pool);
    Py_XDECREF(((Network *)self)->owner);
    Py_TYPE(self)->tp_free(self);
}

static PyMethodDef methods[] = {{"_describe", network_describe, METH_NOARGS, NULL}, {0}};

static PyMemberDef members[] = {
    {"_owner", T_OBJECT, offsetof(Network, owner), READONLY, NULL},
    {"threads", T_INT, offsetof(Network, threads), 0, "Threads for a batch; 0 is every processor."},
    {0},
};

static PyTypeObject network_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "nnc._core.Network",
    .tp_basicsize = sizeof(Network),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_dealloc = network_free,
    .tp_call = network_call,
    .tp_methods = methods,
    .tp_members = members,
};

int network_type_add(PyObject *module) {
    import_array1(-1);
    return PyModule_AddType(module, &network_type);
}

PyObject *network_new(PyObject *type, PyObject *owner, const struct nn_info *info) {
    if (!PyType_Check(type) || !PyType_IsSubtype((PyTypeObject *)type, &network_type))
        return PyErr_Format(PyExc_TypeError, "%R is not a kind of Network", type);
    Network *network = (Network *)PyType_GenericAlloc((PyTypeObject *)type, 0);
    if (network) {
        network->owner = Py_NewRef(owner);
        network->info = info;
        network->threads = 1;
        network->pool = nnrt_pool_new();
    }
    return (PyObject *)network;
}
