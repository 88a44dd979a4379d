/* libnnc: the compiler as a library. It never prints or exits. Calls on different results may run
 * in different threads at once; give each thread 8 MiB of stack. */
#ifndef NNC_H
#define NNC_H

#include "nn_info.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* What to compile, and how. Start from all zeros, which are the defaults. */
struct nnc_request {
    /* Exactly one of these three. */
    const char *file;       /* FILE.nn, FILE.nn:NAME, FILE.onnx or FILE.nnet */
    const char *source;     /* the text of a .nn file */
    const char *expression; /* as after -e */

    const char *definition;      /* the network wanted of a file or source that has several */
    const char *const *bindings; /* "name=EXPR" strings, as after -D, ended by NULL */

    /* As after the command-line options of the same names. */
    const char *name, *io, *precision, *tolerance;
    const char *cpu, *target, *prefix, *depfile; /* these and max_stack are for nnc_build */
    size_t max_stack;
    const char *domain; /* as after --domain; not for nnc_cost */
    const char *output; /* the tensor wanted of a FILE.onnx, as in load(FILE, output = ...) */
    int jacobian;       /* nonzero is --jacobian */
    /* Or NULL. Another thread may set it to nonzero: the call then fails soon, and writes nothing.
     */
    const int *stop;
};

/* As after the options of `nnc verify`; 0 is the default. */
struct nnc_verify_options {
    const char *property; /* a VNN-LIB file */
    size_t points;
    unsigned seed;
    int threads;
    double timeout;
};

/* As after the options of `nnc plot`; 0 is the default. */
struct nnc_plot_options {
    size_t inputs[2], component, samples;
    const char *at, *sweep, *measure, *function;
    int layers;
};

/* The outcome of a call, good or bad. It is never NULL, and owns all that is got from it. */
typedef struct nnc_result nnc_result;

/* Compiles one network into this process's memory. */
nnc_result *nnc_compile(const struct nnc_request *request);
/* Writes what `nnc build -o output` writes. */
nnc_result *nnc_build(const struct nnc_request *request, const char *output);
/* Works out what `nnc cost --json` prints. */
nnc_result *nnc_cost(const struct nnc_request *request);
/* The CSV of `nnc cost --sweep values`. */
nnc_result *nnc_sweep(const struct nnc_request *request, const char *values);
/* The JSON of `nnc check --json` and, for one network, of `nnc verify --json`. They fail where the
 * commands do, and a refutation still has its text. */
nnc_result *nnc_check(const struct nnc_request *request);
nnc_result *nnc_verify(const struct nnc_request *request, const struct nnc_verify_options *options);
/* The SVG of `nnc plot`. */
nnc_result *nnc_plot(const struct nnc_request *request, const struct nnc_plot_options *options);
void nnc_free(nnc_result *result);

/* Nonzero if the call failed. */
int nnc_failed(const nnc_result *result);
/* The errors and warnings, as the command prints them; "" if there are none. */
const char *nnc_diagnostics(const nnc_result *result);
/* The JSON, CSV or SVG, or the report of a compilation: its domain, tolerance and arithmetic. */
const char *nnc_text(const nnc_result *result);
/* After nnc_cost, what `nnc cost --latex` prints; otherwise "". */
const char *nnc_latex(const nnc_result *result);
/* The network of nnc_compile or nnc_restore; otherwise NULL. */
const struct nn_info *nnc_network(const nnc_result *result);
/* Its Jacobian, as in nn_info, which is compiled now if the request did not ask for it. NULL on
 * failure, with the reason in the diagnostics. */
const struct nn_info *nnc_jacobian(nnc_result *result);

/* That network as bytes, which nnc_restore loads on any machine of this architecture without the
 * sources. NULL on failure, with the reason in the diagnostics. */
const void *nnc_save(nnc_result *result, size_t *size);
/* The bytes hold machine code, so restore only bytes that you trust. */
nnc_result *nnc_restore(const void *bytes, size_t size);

const char *nnc_version(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
