// nnc._core: libnnc and the runtime, for the package around it. Results and libraries travel as
// capsules, which free them.
#include "binding.h"

#include <limits.h>
#include <stdbool.h>

#include "nn_runtime.h"
#include "nnc.h"

static const char RESULT[] = "nnc_result", LIBRARY[] = "nnrt_library";

static void free_result(PyObject *capsule) {
    nnc_free(PyCapsule_GetPointer(capsule, RESULT));
}

static void free_library(PyObject *capsule) {
    nnrt_close(PyCapsule_GetPointer(capsule, LIBRARY));
}

// A message may quote a file that is not UTF-8.
static PyObject *decode(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

// (result or None, diagnostics, text)
static PyObject *describe_result(nnc_result *result) {
    PyObject *capsule = PyCapsule_New(result, RESULT, free_result);
    if (!capsule) {
        nnc_free(result);
        return NULL;
    }
    PyObject *outcome = Py_BuildValue("ONN", nnc_failed(result) ? Py_None : capsule,
                                      decode(nnc_diagnostics(result)), decode(nnc_text(result)));
    Py_DECREF(capsule);
    return outcome;
}

// Points `field` at the bytes of a bytes object, which the caller's arguments keep alive.
static int borrow_text(PyObject *object, void *field) {
    return object == Py_None || PyBytes_AsStringAndSize(object, field, NULL) == 0;
}

static bool borrow_texts(PyObject *tuple, const char **texts) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++)
        if (!borrow_text(PyTuple_GET_ITEM(tuple, i), &texts[i]))
            return false;
    return true;
}

typedef struct {
    const char *action, *path;
    struct nnc_request request;
    struct nnc_verify_options verify;
    struct nnc_plot_options plot;
} Order;

static nnc_result *carry_out(const Order *order) {
    const struct nnc_request *request = &order->request;
    if (strcmp(order->action, "cost") == 0)
        return order->plot.sweep ? nnc_sweep(request, order->plot.sweep) : nnc_cost(request);
    if (strcmp(order->action, "check") == 0)
        return nnc_check(request);
    if (strcmp(order->action, "verify") == 0)
        return nnc_verify(request, &order->verify);
    if (strcmp(order->action, "plot") == 0)
        return nnc_plot(request, &order->plot);
    return order->path ? nnc_build(request, order->path) : nnc_compile(request);
}

static bool read_texts(PyObject *fields, Order *order) {
    struct nnc_request *request = &order->request;
    const struct {
        const char *name, **text;
    } texts[] = {
        {"file", &request->file},
        {"source", &request->source},
        {"expression", &request->expression},
        {"definition", &request->definition},
        {"name", &request->name},
        {"io", &request->io},
        {"precision", &request->precision},
        {"tolerance", &request->tolerance},
        {"domain", &request->domain},
        {"output", &request->output},
        {"cpu", &request->cpu},
        {"triple", &request->target},
        {"prefix", &request->prefix},
        {"depfile", &request->depfile},
        {"path", &order->path},
        {"property", &order->verify.property},
        {"at", &order->plot.at},
        {"sweep", &order->plot.sweep},
        {"measure", &order->plot.measure},
        {"function", &order->plot.function},
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        PyObject *value = PyDict_GetItemString(fields, texts[i].name);
        if (value && !borrow_text(value, texts[i].text))
            return false;
    }
    return true;
}

// `stop` is a buffer of one int, which the caller keeps alive and may set from another thread.
static PyObject *core_request(PyObject *Py_UNUSED(module), PyObject *arguments,
                              PyObject *keywords) {
    static char *names[] = {
        "",          "",        "",        "",        "jacobian",    "max_stack",
        "points",    "seed",    "threads", "timeout", "first_input", "second_input",
        "component", "samples", "layers",  NULL};
    Order order = {0};
    PyObject *bindings, *fields;
    Py_buffer stop;
    if (!PyArg_ParseTupleAndKeywords(
            arguments, keywords, "sO!O!w*|pnnIidnnnnp", names, &order.action, &PyTuple_Type,
            &bindings, &PyDict_Type, &fields, &stop, &order.request.jacobian,
            &order.request.max_stack, &order.verify.points, &order.verify.seed,
            &order.verify.threads, &order.verify.timeout, &order.plot.inputs[0],
            &order.plot.inputs[1], &order.plot.component, &order.plot.samples, &order.plot.layers))
        return NULL;
    const char **texts = PyMem_Calloc(PyTuple_GET_SIZE(bindings) + 1, sizeof *texts);
    nnc_result *result = NULL;
    if (!texts) {
        PyErr_NoMemory();
    } else if (borrow_texts(bindings, texts) && read_texts(fields, &order)) {
        order.request.bindings = texts;
        order.request.stop = stop.buf;
        PyThreadState *state = PyEval_SaveThread();
        result = carry_out(&order);
        PyEval_RestoreThread(state);
    }
    PyMem_Free(texts);
    PyBuffer_Release(&stop);
    return result ? describe_result(result) : NULL;
}

static PyObject *core_latex(PyObject *Py_UNUSED(module), PyObject *owner) {
    const nnc_result *result = PyCapsule_GetPointer(owner, RESULT);
    return result ? decode(nnc_latex(result)) : NULL;
}

static PyObject *core_restore(PyObject *Py_UNUSED(module), PyObject *bytes) {
    char *data;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(bytes, &data, &size) != 0)
        return NULL;
    return describe_result(nnc_restore(data, size));
}

// It keeps the GIL, since two threads may not use one result at once.
static PyObject *core_save(PyObject *Py_UNUSED(module), PyObject *owner) {
    size_t size;
    if (PyCapsule_IsValid(owner, LIBRARY)) {
        const void *image = nnrt_image(PyCapsule_GetPointer(owner, LIBRARY), &size);
        return PyBytes_FromStringAndSize(image, (Py_ssize_t)size);
    }
    nnc_result *result = PyCapsule_GetPointer(owner, RESULT);
    const void *saved = result ? nnc_save(result, &size) : NULL;
    if (saved)
        return PyBytes_FromStringAndSize(saved, (Py_ssize_t)size);
    return result ? PyErr_Format(PyExc_RuntimeError, "%s", nnc_diagnostics(result)) : NULL;
}

// (library or None, diagnostics)
static PyObject *core_open(PyObject *Py_UNUSED(module), PyObject *path) {
    const char *text = "";
    char message[PATH_MAX + 256];
    if (!borrow_text(path, &text))
        return NULL;
    nnrt_library *library = nnrt_open(text, message, sizeof message);
    if (!library)
        return Py_BuildValue("ON", Py_None, decode(message));
    PyObject *capsule = PyCapsule_New(library, LIBRARY, free_library);
    if (!capsule)
        nnrt_close(library);
    return Py_BuildValue("Ns", capsule, "");
}

// The network at an index of a result or library, as an instance of a type; None past the last.
static PyObject *core_network(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *type, *owner;
    Py_ssize_t index;
    if (!PyArg_ParseTuple(arguments, "OOn", &type, &owner, &index))
        return NULL;
    const struct nn_info *info = NULL;
    if (PyCapsule_IsValid(owner, LIBRARY))
        info = nnrt_network(PyCapsule_GetPointer(owner, LIBRARY), index);
    else if (PyCapsule_IsValid(owner, RESULT) && index == 0)
        info = nnc_network(PyCapsule_GetPointer(owner, RESULT));
    return info ? network_new(type, owner, info) : Py_NewRef(Py_None);
}

// (the Jacobian of that network or None, diagnostics). It keeps the GIL, as saving does.
static PyObject *core_jacobian(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *type, *owner;
    Py_ssize_t index;
    if (!PyArg_ParseTuple(arguments, "OOn", &type, &owner, &index))
        return NULL;
    const struct nn_info *info = NULL;
    const char *reason = "this library was built without --jacobian";
    if (PyCapsule_IsValid(owner, LIBRARY)) {
        info = nnrt_network(PyCapsule_GetPointer(owner, LIBRARY), index);
        info = info && info->abi_version >= 2 ? info->jacobian : NULL;
    } else if (PyCapsule_IsValid(owner, RESULT)) {
        nnc_result *result = PyCapsule_GetPointer(owner, RESULT);
        size_t earlier = strlen(nnc_diagnostics(result));
        info = nnc_jacobian(result);
        reason = nnc_diagnostics(result) + earlier;
    }
    return info ? Py_BuildValue("Ns", network_new(type, owner, info), "")
                : Py_BuildValue("ON", Py_None, decode(reason));
}

static PyMethodDef functions[] = {
    {"request", (PyCFunction)(void (*)(void))core_request, METH_VARARGS | METH_KEYWORDS, NULL},
    {"latex", core_latex, METH_O, NULL},
    {"restore", core_restore, METH_O, NULL},
    {"save", core_save, METH_O, NULL},
    {"open", core_open, METH_O, NULL},
    {"network", core_network, METH_VARARGS, NULL},
    {"jacobian", core_jacobian, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "nnc._core", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__core(void);
PyMODINIT_FUNC PyInit__core(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && (network_type_add(module) != 0 ||
                   PyModule_AddStringConstant(module, "version", nnc_version()) != 0))
        Py_CLEAR(module);
    return module;
}
