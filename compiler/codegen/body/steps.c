// From a step to its kernel, and the steps that run another shape.
#include "codegen/body/body.h"

void emit_step(const LlvmEmitter *e, const StepSite *step) {
    static StepEmitter *const emitters[] = {
#define EMITTER_OF(NAME, name) emit_##name,
        IR_OPERATIONS(EMITTER_OF)
#undef EMITTER_OF
    };
    emitters[step->kind->op](e, step);
}

bool shape_function_open(LlvmEmitter *inner, const LlvmEmitter *e, const Shape *shape) {
    return function_open(inner, e, "pppz", "%s%u", shape->runner ? "runner" : "shape",
                         shape->runner ? shape->height : shape->index);
}

Code shape_function(const LlvmEmitter *e, const Shape *shape) {
    LlvmEmitter written;
    if (shape_function_open(&written, e, shape))
        g_assert_not_reached();
    return written.function;
}

static void emit_inlined(const LlvmEmitter *e, const Shape *shape, Code record, const Code *inputs,
                         Code *outputs) {
    Code *values = ARENA_NEW(e->arena, Code, shape->value_count + shape->operand_count);
    StepConstants constants = {shape->constants, shape->places, record};
    memcpy(values, inputs, shape->input_count * sizeof(Code));
    for (const Step *step = shape->steps; step < shape->steps + shape->step_count; step++) {
        Code *operands = values + shape->value_count;
        ir_gather(operands, values, sizeof(Code), shape->operands + step->first_operand,
                  step->kind.operand_count);
        emit_step(e, &(StepSite){&step->kind, constants_from(constants, step->first_constant),
                                 operands, .y = values + step->first_result});
    }
    ir_gather(outputs, values, sizeof(Code), shape->outputs, shape->output_count);
}

static void emit_iterated(const LlvmEmitter *e, const StepKind *kind, Code record,
                          const Code *operands, Code *results) {
    const Shape *callee = schedule_shape(e->schedule, kind->callee);
    if (kind->iterations == 1) {
        emit_inlined(e, callee, record, operands, results);
        return;
    }
    Code *state = ARENA_NEW(e->arena, Code, kind->operand_count);
    Code *inputs = ARENA_NEW(e->arena, Code, kind->operand_count);
    for (uint32_t i = 0; i < kind->operand_count; i++)
        state[i] = variable_new(e, operands[i]);
    LlvmLoop loop = loop_repeat(e, kind->iterations);
    for (uint32_t i = 0; i < kind->operand_count; i++)
        inputs[i] = variable_get(e, state[i]);
    emit_inlined(e, callee, record, inputs, results);
    for (uint32_t i = 0; i < kind->operand_count; i++)
        variable_set(e, state[i], results[i]);
    loop_end(e, &loop);
}

void emit_call(const LlvmEmitter *e, const StepSite *step) {
    const StepKind *kind = step->kind;
    Code record = constant_table(e, step->constants, 0), frame = step->staging;
    if (!step_is_block(kind)) {
        emit_iterated(e, kind, record, step->v, step->y);
        return;
    }
    if (kind->flags & STEP_IN_PLACE)
        copy_slots(e, frame, step->from, kind->operand_count);
    Code function = shape_function(e, schedule_shape(e->schedule, kind->callee));
    Code arguments[] = {frame, record, e->points};
    if (kind->iterations > 1) {
        LlvmLoop loop = loop_repeat(e, kind->iterations - 1);
        copy_slots(e, frame, llvm_call(e, function, arguments), kind->result_count);
        loop_end(e, &loop);
    }
    copy_slots(e, step->to, llvm_call(e, function, arguments), kind->result_count);
}

static void apply_shape(const LlvmEmitter *e, const Code *v, Code *y, Code record,
                        const void *shape) {
    emit_inlined(e, shape, record, v, y);
}

void emit_map(const LlvmEmitter *e, const StepSite *step) {
    const StepKind *kind = step->kind;
    const Shape *callee = schedule_shape(e->schedule, kind->callee);
    map_slots(e, arena_printf(e->arena, "map%u", callee->index), kind->iterations,
              (SlotPass){apply_shape, callee, step->to, constant_table(e, step->constants, 0),
                         constant_table(e, step->constants, 1),
                         kind->size > 1 ? step->v : &step->from, kind->size,
                         callee->input_count - kind->size, callee->output_count, kind->form});
}
