// The optimizer's pipeline: trace, choose closed forms, emit; then drop what nothing calls.
#include "optimize/optimize.h"

#include "optimize/closed_forms.h"
#include "optimize/emit.h"
#include "optimize/trace.h"
#include "support/inner_arena.h"
#include "support/stop.h"

typedef struct {
    Arena *program;
    IrBuilder *builder;
    ClosedForms *closed_forms;
    PassLog *log;
} Pipeline;

static void end_with_flow(PassLog *log, PassId pass, const Flow *flow) {
    GString *dump = pass_end(log, pass);
    if (dump)
        flow_print(flow, dump);
}

// `spent` is `traced`, if that is not needed again, or NULL.
static const IrFunction *lower_and_free(Pipeline *pipeline, const Flow *traced, Flow *spent) {
    end_with_flow(pipeline->log, PASS_TRACE, traced);
    g_autoptr(Flow) closed = closed_forms_apply(pipeline->closed_forms, traced);
    flow_free(spent);
    end_with_flow(pipeline->log, PASS_CLOSED, closed);
    const IrFunction *function = emit_function(pipeline->builder, pipeline->program, closed);
    pass_end(pipeline->log, PASS_IR);
    return function;
}

static const IrFunction *lower(void *pipeline, const Flow *traced) {
    return lower_and_free(pipeline, traced, NULL);
}

const IrProgram *optimize_graph(Arena *arena, const Graph *graph, PassLog *log, GError **error) {
    if (!stop_check(arena, error))
        return NULL;
    g_autoptr(Arena) scratch = inner_arena_new(arena);
    Pipeline pipeline = {arena, ir_builder_new(arena), closed_forms_new(scratch, arena), log};
    g_autoptr(Flow) traced = trace_graph(scratch, graph, pipeline.builder, lower, &pipeline, error);
    if (!traced || !stop_check(arena, error))
        return NULL;
    Flow *spent = g_steal_pointer(&traced);
    lower_and_free(&pipeline, spent, spent);
    ir_drop_uncalled(pipeline.builder);
    const IrProgram *program = ir_finish(pipeline.builder);
    return pass_end_with_ir(log, PASS_IR, program, error) ? program : NULL;
}
