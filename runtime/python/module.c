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

static PyObject *core_request(PyObject *Py_UNUSED(module), PyObject *arguments,
                              PyObject *keywords) {
    static char *names[] = {"action",     "bindings",   "file",   "source",
                            "expression", "definition", "io",     "precision",
                            "tolerance",  "domain",     "output", NULL};
    struct nnc_request request = {0};
    const char *action;
    PyObject *bindings;
    if (!PyArg_ParseTupleAndKeywords(
            arguments, keywords, "sO!|O&O&O&O&O&O&O&O&O&", names, &action, &PyTuple_Type, &bindings,
            borrow_text, &request.file, borrow_text, &request.source, borrow_text,
            &request.expression, borrow_text, &request.definition, borrow_text, &request.io,
            borrow_text, &request.precision, borrow_text, &request.tolerance, borrow_text,
            &request.domain, borrow_text, &request.output))
        return NULL;
    const char **texts = PyMem_Calloc(PyTuple_GET_SIZE(bindings) + 1, sizeof *texts);
    if (!texts)
        return PyErr_NoMemory();
    nnc_result *result = NULL;
    if (borrow_texts(bindings, texts)) {
        request.bindings = texts;
        PyThreadState *state = PyEval_SaveThread();
        result = strcmp(action, "cost") == 0 ? nnc_cost(&request) : nnc_compile(&request);
        PyEval_RestoreThread(state);
    }
    PyMem_Free(texts);
    return result ? describe_result(result) : NULL;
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
