// The named tensors that a model's inputs, and its outputs, are joined from.
#pragma once

#include <stddef.h>

typedef struct {
    const char *name; // any text
    const char *shape;
    size_t offset, length;
} Port;

typedef struct {
    size_t count;
    const Port *each;
} PortList;

typedef struct {
    PortList inputs, outputs;
} Ports;
