// The loop that hands each step of the table to its routine.
#include "codegen/wide/wide.h"

#include "codegen/limits.h"
#include "codegen/wide/integers.h"
#include "support/error.h"

// Longer routines are functions of their own, so that their stack frames do not add up.
enum { MOST_INLINE_WORDS = 4 };

static void run_routine(WideStep *step, guint index) {
    const WideRoutine *routine = step->routine;
    if (MAX(routine->operand_words, routine->result_words) <= MOST_INLINE_WORDS) {
        wide_emit_routine(step);
        return;
    }
    LlvmEmitter inner;
    function_open(&inner, step->e, "ppppp", "routine.%u", index);
    WideStep own = {&inner,
                    routine,
                    llvm_parameter(&inner, 0),
                    llvm_parameter(&inner, 1),
                    llvm_parameter(&inner, 2),
                    llvm_parameter(&inner, 3),
                    step->steps,
                    step->data};
    wide_emit_routine(&own);
    function_close(&inner, own.next);
    step->next =
        llvm_call(step->e, inner.function, (Code[]){step->next, step->x, step->y, step->work});
}

static Code emit_loop(const LlvmEmitter *outer, const WideTables *tables) {
    LlvmEmitter inner;
    const LlvmEmitter *e = &inner;
    function_open(&inner, outer, "vppp", "body");
    WideStep step = {.e = e,
                     .x = llvm_parameter(e, 0),
                     .y = llvm_parameter(e, 1),
                     .work = llvm_parameter(e, 2),
                     .steps = bytes_constant(e, "steps", tables->steps->str, tables->steps->len, 8),
                     .data = bytes_constant(e, "data", tables->data->str, tables->data->len, 8)};
    Code next = variable_new(e, byte_address(e, step.steps, size_constant(e, tables->start)));
    LLVMBasicBlockRef top = block_new(e), stop = block_new(e);
    LLVMBuildBr(e->builder, top);
    LLVMPositionBuilderAtEnd(e->builder, top);
    step.next = variable_get(e, next);
    Code index = wide_read(&step, 32);
    Code choice = LLVMBuildSwitch(e->builder, index, stop, tables->routines->len);
    for (guint i = 0; i < tables->routines->len; i++) {
        WideStep one = step;
        one.routine = &g_array_index(tables->routines, WideRoutine, i);
        if (one.routine->kind == WIDE_STOP)
            continue;
        LLVMBasicBlockRef block = block_new(e);
        LLVMAddCase(choice, integer_like(index, i), block);
        LLVMPositionBuilderAtEnd(e->builder, block);
        run_routine(&one, i);
        variable_set(e, next, one.next);
        LLVMBuildBr(e->builder, top);
    }
    LLVMPositionBuilderAtEnd(e->builder, stop);
    function_close(&inner, NULL);
    return e->function;
}

bool wide_emit(const LlvmEmitter *e, const IrProgram *program, const Plan *plan, WideBody *body,
               GError **error) {
    g_autoptr(Arena) arena = arena_new();
    WideTables tables = wide_lower(arena, program, plan->wide);
    size_t bytes = tables.steps->len + tables.data->len + tables.work_bytes;
    if (bytes > LIMIT_TABLE_BYTES)
        return FAIL(error, ERROR_LIMIT,
                    "in wide arithmetic the network takes %zu bytes, past the limit of %d", bytes,
                    LIMIT_TABLE_BYTES);
    LlvmEmitter scalar = with_lanes(e, 1);
    scalar.type = plan->io;
    scalar.scope = arena_printf(arena, "%s.wide.", e->scope);
    *body = (WideBody){emit_loop(&scalar, &tables), tables.work_bytes};
    return true;
}
