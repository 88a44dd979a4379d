// A runner, as loops over a shape's tables: one loop for each class of steps, and a switch that
// leads from run to run. Two cursors advance, one through the wiring and one through the record.
#include "codegen/body/body.h"
#include "codegen/kernels/limbs.h"

typedef struct {
    const LlvmEmitter *e;
    Code frame, staging;
    Code wiring, record; // variables
} Cursors;

static Code next_index(const Cursors *at) {
    const LlvmEmitter *e = at->e;
    Code address = variable_get(e, at->wiring);
    variable_set(e, at->wiring, byte_address(e, address, size_constant(e, sizeof(uint32_t))));
    return load_index(e, address);
}

static Code next_slot(const Cursors *at) {
    return slot_address(at->e, at->frame, next_index(at));
}

static Code next_words(const Cursors *at, size_t count) {
    Code words = variable_get(at->e, at->record);
    variable_set(at->e, at->record, address_at(at->e, words, count));
    return words;
}

static void gather(const Cursors *at, Code count, uint32_t stretch) {
    const LlvmEmitter *e = at->e;
    LlvmLoop loop = loop_between(e, size_constant(e, 0), count, stretch);
    copy_stretch(e, slot_address(e, at->staging, loop.index), next_slot(at), stretch);
    loop_end(e, &loop);
}

static Code add_next_term(const Cursors *at, Code sum) {
    Code weight = load_splat(at->e, next_words(at, 1));
    return fused_add(at->e, weight, load_slot(at->e, next_slot(at)), sum);
}

// Terms go by turns into two sums, which halves the wait for each addition.
static void emit_ragged_linear(const Cursors *at, const StepKind *kind) {
    const LlvmEmitter *e = at->e;
    Code length = next_index(at), one = size_constant(e, 1);
    Code sums[] = {variable_new(e, load_splat(e, next_words(at, 1))),
                   variable_new(e, llvm_number(e, 0))};
    LlvmLoop loop = loop_between(e, one, length, 2);
    for (size_t i = 0; i < 2; i++)
        variable_set(e, sums[i], add_next_term(at, variable_get(e, sums[i])));
    loop_end(e, &loop);
    LLVMBasicBlockRef after =
        if_begin(e, size_compare(e, LLVMIntNE, LLVMBuildAnd(e->builder, length, one, ""), 0));
    variable_set(e, sums[0], add_next_term(at, variable_get(e, sums[0])));
    if_end(e, after);
    Code sum = llvm_add(e, variable_get(e, sums[0]), variable_get(e, sums[1]));
    store_slot(e, next_slot(at),
               kind->flags & STEP_RECTIFIED ? at_least(e, sum, llvm_number(e, 0)) : sum);
}

static void run_long_steps(const Cursors *at, const StepKind *kind) {
    const LlvmEmitter *e = at->e;
    Code wiring = variable_get(e, at->wiring), record = variable_get(e, at->record);
    variable_set(e, at->record,
                 strided_address(e, record, load_index(e, wiring), kind->constant_count));
    variable_set(e, at->wiring, emit_long_run(e, kind, at->frame, wiring, record, at->staging));
}

static void run_step(const Cursors *at, const StepClass *class) {
    const LlvmEmitter *e = at->e;
    const StepKind *kind = &class->kind;
    if (class->ragged) {
        emit_ragged_linear(at, kind);
        return;
    }
    StepConstants constants = {class->constants, class->places,
                               next_words(at, class->record_words)};
    if (step_slides(kind)) {
        Code slots = variable_get(e, at->wiring);
        variable_set(e, at->wiring,
                     index_address(e, slots, size_constant(e, kind->operand_count / kind->size)));
        emit_step(e, &(StepSite){kind, constants, .to = next_slot(at), at->frame, .slots = slots});
        return;
    }
    if (step_is_block(kind)) {
        Code *from = ARENA_NEW(e->arena, Code, step_operand_blocks(kind));
        for (uint32_t i = 0; i < step_operand_blocks(kind); i++)
            from[i] = kind->flags & STEP_IN_PLACE ? next_slot(at) : at->staging;
        if (!(kind->flags & STEP_IN_PLACE))
            gather(at, size_constant(e, kind->operand_count), gathered_stretch(kind));
        emit_step(e, &(StepSite){kind, constants, from, .to = next_slot(at), *from, at->staging});
        return;
    }
    Code *values = ARENA_NEW(e->arena, Code, kind->operand_count + kind->result_count);
    Code *results = values + kind->operand_count;
    for (uint32_t i = 0; i < kind->operand_count; i++)
        values[i] = load_slot(e, next_slot(at));
    emit_step(e, &(StepSite){kind, constants, values, .y = results});
    for (uint32_t i = 0; i < kind->result_count; i++)
        store_slot(e, next_slot(at), results[i]);
}

Code emit_tabled_body(const LlvmEmitter *e, const Runner *runner, Code frame, Code record) {
    Cursors at = {.e = e, .frame = frame, .record = variable_new(e, record)};
    at.wiring = variable_new(e, strided_address(e, e->pool, load_index(e, next_words(&at, 1)), 1));
    at.staging = next_slot(&at);
    LLVMBasicBlockRef next_run = block_new(e), done = block_new(e);
    if_end(e, next_run);
    Code choice = LLVMBuildSwitch(e->builder, next_index(&at), done, runner->classes->len);
    for (guint i = 0; i < runner->classes->len; i++) {
        LLVMBasicBlockRef run = block_new(e);
        LLVMAddCase(choice, size_constant(e, i), run);
        LLVMPositionBuilderAtEnd(e->builder, run);
        const StepClass *class = runner->classes->pdata[i];
        if (step_is_long(&class->kind)) {
            run_long_steps(&at, &class->kind);
        } else {
            LlvmLoop loop = loop_between(e, size_constant(e, 0), next_index(&at), 1);
            run_step(&at, class);
            loop_end(e, &loop);
        }
        LLVMBuildBr(e->builder, next_run);
    }
    LLVMPositionBuilderAtEnd(e->builder, done);
    gather(&at, next_index(&at), 1);
    return next_slot(&at);
}
