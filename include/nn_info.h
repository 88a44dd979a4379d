/* What a compiled network says about itself. Every generated header holds a copy of this file. */
#ifndef NN_INFO_H
#define NN_INFO_H

#include <stddef.h>
#include <stdint.h>

#define NN_ABI_VERSION 2

/* The type of the values behind x and y. Each constant is the size of one value. */
enum nn_type { NN_F32 = 4, NN_F64 = 8 };

/* What approximation_bound rests on. nnc has proved it only if this is NN_PROVED. */
enum nn_standing { NN_NO_CLAIM, NN_CLAIMED, NN_LEMMA, NN_PROVED };

/* A new version only appends fields. */
struct nn_info {
    uint32_t abi_version; /* NN_ABI_VERSION */
    uint32_t type;        /* an nn_type */
    const char *name;
    size_t inputs, outputs;
    size_t work_bytes;                      /* what batch_with needs, at any alignment */
    const double *domain_low, *domain_high; /* one of each for every input */
    double rounding_bound;                  /* on the domain; infinite if none is proved */
    double approximation_bound;             /* negative if the network makes no claim */
    /* Both give 0, unless they needed memory and got none. */
    int (*point)(const void *x, void *y);
    int (*batch)(size_t n, const void *x, void *y);
    void (*batch_with)(size_t n, const void *x, void *y, void *work);
    /* From version 2. */
    uint32_t approximation_standing; /* an nn_standing */
    /* NULL unless built with --jacobian: a network on the same inputs, whose outputs are y and then
     * a row of derivatives for each output. */
    const struct nn_info *jacobian;
    const char *arithmetic; /* as in the build's report, such as "f32" or "i16" */
};

#endif
