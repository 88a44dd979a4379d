// The optimizer's pipeline: trace, choose closed forms, emit; then drop what nothing calls.
#include "optimize/optimize.h"

#include "optimize/closed_forms.h"
#include "optimize/emit.h"
#include "optimize/trace.h"

typedef struct {
    Arena *program;
    IrBuilder *builder;
    ClosedForms *closed_forms;
} Pipeline;

static const IrFunction *lower(void *data, const Flow *traced) {
    Pipeline *pipeline = data;
    g_autoptr(Flow) closed = closed_forms_apply(pipeline->closed_forms, traced);
    return emit_function(pipeline->builder, pipeline->program, closed);
}

const IrProgram *optimize_graph(Arena *arena, const Graph *graph, GError **error) {
    g_autoptr(Arena) scratch = arena_new();
    Pipeline pipeline = {arena, ir_builder_new(arena), closed_forms_new(scratch, arena)};
    g_autoptr(Flow) traced = trace_graph(scratch, graph, pipeline.builder, lower, &pipeline, error);
    if (!traced)
        return NULL;
    lower(&pipeline, traced);
    ir_drop_uncalled(pipeline.builder);
    const IrProgram *program = ir_finish(pipeline.builder);
    const char *fault = ir_verify(program);
    if (fault)
        g_set_error(error, NNC_ERROR, ERROR_SYSTEM, "internal error in the optimizer: %s", fault);
    return fault ? NULL : program;
}
