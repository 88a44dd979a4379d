// A shape as straight-line code. A value is loaded when an epoch first needs it, and stored only if
// a later epoch does.
#include "codegen/body/body.h"

// An epoch this long is a function of its own, since LLVM is slow on long blocks.
enum { WEIGHT_APART = 60 };

typedef struct {
    const LlvmEmitter *e;
    const Shape *shape;
    Code frame, record;
    Code *values;
    uint32_t *epochs; // in which each of those is valid
    uint32_t epoch;
} Body;

static Code home(const Body *body, uint32_t value) {
    return slot_at(body->e, body->frame, body->shape->slots[value]);
}

static Code fetch(Body *body, uint32_t value) {
    if (!body->values[value] || body->epochs[value] != body->epoch) {
        body->values[value] = load_slot(body->e, home(body, value));
        body->epochs[value] = body->epoch;
    }
    return body->values[value];
}

static Code gather(Body *body, const uint32_t *values, uint32_t count, uint32_t stretch) {
    Code staging = slot_at(body->e, body->frame, body->shape->staging);
    for (uint32_t i = 0; i < count; i += stretch) {
        Code to = slot_at(body->e, staging, i);
        if (stretch > 1)
            copy_stretch(body->e, to, home(body, values[i]), stretch);
        else
            store_slot(body->e, to, fetch(body, values[i]));
    }
    return staging;
}

static void run_step(Body *body, const Step *step) {
    const Shape *shape = body->shape;
    const StepKind *kind = &step->kind;
    const uint32_t *operands = shape->operands + step->first_operand;
    StepConstants constants = constants_from(
        (StepConstants){shape->constants, shape->places, body->record}, step->first_constant);
    body->epoch = step->epoch;
    if (step_is_block(kind)) {
        bool in_place = kind->flags & STEP_IN_PLACE;
        Code staging =
            gather(body, operands, in_place ? 0 : kind->operand_count, gathered_stretch(kind));
        size_t blocks = step_operand_blocks(kind);
        Code *from = ARENA_NEW(body->e->arena, Code, blocks);
        for (size_t i = 0; i < blocks; i++)
            from[i] = in_place ? home(body, operands[i * kind->operand_count / blocks]) : staging;
        emit_step(body->e, &(StepSite){kind, constants, from, .to = home(body, step->first_result),
                                       *from, staging});
        return;
    }
    Code *fetched = ARENA_NEW(body->e->arena, Code, kind->operand_count);
    for (uint32_t i = 0; i < kind->operand_count; i++)
        fetched[i] = fetch(body, operands[i]);
    emit_step(body->e,
              &(StepSite){kind, constants, fetched, .y = body->values + step->first_result});
    for (uint32_t value = step->first_result; value < step->first_result + kind->result_count;
         value++) {
        body->epochs[value] = step->epoch;
        if (shape->stored[value])
            store_slot(body->e, home(body, value), body->values[value]);
    }
}

static void emit_epoch(Body *body, const Step *first, const Step *end) {
    const Shape *shape = body->shape;
    for (const Step *step = first; step < end; step++)
        run_step(body, step);
    if (end == shape->steps + shape->step_count && !shape->outputs_in_place)
        gather(body, shape->outputs, shape->output_count, 1);
}

static void emit_epoch_apart(const Body *body, const Step *first, const Step *end) {
    LlvmEmitter inner;
    function_open(&inner, body->e, "vppz", "shape%u.%u", body->shape->index, first->epoch);
    inner.points = llvm_parameter(&inner, 2);
    Body part = *body;
    part.e = &inner;
    part.frame = llvm_parameter(&inner, 0);
    part.record = llvm_parameter(&inner, 1);
    emit_epoch(&part, first, end);
    function_close(&inner, NULL);
    llvm_call(body->e, inner.function, (Code[]){body->frame, body->record, body->e->points});
}

Code emit_straight_body(const LlvmEmitter *e, const Shape *shape, Code frame, Code record) {
    Code *values = ARENA_NEW(e->arena, Code, shape->value_count);
    uint32_t *epochs = ARENA_NEW(e->arena, uint32_t, shape->value_count);
    Body body = {e, shape, frame, record, values, epochs, 0};
    const Step *first = shape->steps, *last = shape->steps + shape->step_count;
    do {
        const Step *end = first;
        size_t weight = 0;
        for (; end < last && end->epoch == first->epoch; end++)
            weight += step_weight(e->schedule, &end->kind);
        if (end < last && weight >= WEIGHT_APART)
            emit_epoch_apart(&body, first, end);
        else
            emit_epoch(&body, first, end);
        first = end;
    } while (first < last);
    return slot_at(e, frame, shape->output_slot);
}
