// One use of the compiler, from a target to machine code. It joins the stages for the commands
// and for libnnc. Every function here that fails has added its errors to `diagnostics`.
#pragma once

#include "codegen/codegen.h"
#include "driver/outputs.h"
#include "driver/prepare.h"
#include "elaborate/elaborate.h"
#include "formats/points/points.h"

typedef struct {
    Arena *arena; // holds all that the job returns
    Diagnostics *diagnostics;
    Graphs *graphs;
    Elaborator *elaborator;
    Outputs *outputs;
    const char *domain; // as after --domain, or NULL
    PointHeader header; // of every CSV file that the job reads
    GString *report;    // what the build chose, and why
    PassLog *log;
    bool point_by_point;     // so generated code needs nothing for batches
    bool jacobian;           // generated code has the Jacobian too
    GHashTable *derivatives; // see derivative.h
} Job;

Job *job_new(void);
void job_free(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_free)

// Adds `error` to the diagnostics. Always false.
bool job_fail(Job *job, const GError *error);

// The target's networks (NamedNetwork). A `name`, unless NULL, renames the only one.
const GArray *job_networks(Job *job, const Target *target, const char *name);
// The same for uses that take one network: a file of several exports is an error.
const NamedNetwork *job_network(Job *job, const Target *target, const char *name);

// Optimizes a network and chooses its arithmetic; its warnings go to the diagnostics.
const Prepared *job_prepare(Job *job, const NamedNetwork *network, const PrepareOptions *options);

// One module for `count` networks and what job_prepare made of each.
const CodegenModule *job_generate(Job *job, const NamedNetwork *networks,
                                  const Prepared *const *prepared, size_t count,
                                  const CodegenOptions *options);
// Its two halves. The second reads no graph.
const CodegenNetwork *job_describe(Job *job, const NamedNetwork *networks,
                                   const Prepared *const *prepared, size_t count);
const CodegenModule *job_compile(Job *job, const CodegenNetwork *described, size_t count,
                                 const CodegenOptions *options);

// Maps a module into memory until the job is freed, and gives its first network.
const struct nn_info *job_load_module(Job *job, const CodegenModule *module);
// Compiles a prepared network for this machine's CPU alone, and loads it.
const struct nn_info *job_load(Job *job, const NamedNetwork *network, const Prepared *prepared);
