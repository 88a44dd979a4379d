// What the two halves of nnc._core share: module.c drives libnnc, and network.c calls the code.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "nn_info.h"

// Adds the type Network to the module. Gives -1 on failure.
int network_type_add(PyObject *module);

// An instance of `type`, which is Network or a subclass. It keeps `owner`, which keeps `info`.
PyObject *network_new(PyObject *type, PyObject *owner, const struct nn_info *info);
