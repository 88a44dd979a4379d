// A shape as straight-line code. A value is loaded when an epoch first needs it, and stored only if
// a later epoch does.
#include "codegen/body/body.h"

// An epoch this long is a function of its own, since LLVM is slow on long blocks.
enum { WEIGHT_APART = 60 };
// LLVM's time is cubic in the copies of one block, so more than these go through a table.
enum { MOST_UNROLLED_COPIES = 48 };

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

static bool is_at_hand(const Body *body, uint32_t value) {
    return body->values[value] && body->epochs[value] == body->epoch;
}

static Code fetch(Body *body, uint32_t value) {
    if (!is_at_hand(body, value)) {
        body->values[value] = load_slot(body->e, home(body, value));
        body->epochs[value] = body->epoch;
    }
    return body->values[value];
}

// `pairs` has the slot to which and the slot from which.
static void copy_by_table(const Body *body, const GArray *pairs) {
    const LlvmEmitter *e = body->e;
    Code table =
        bytes_constant(e, "copies", pairs->data, pairs->len * sizeof(uint32_t), sizeof(uint32_t));
    LlvmLoop loop = loop_until(e, pairs->len, 2);
    Code slots[2];
    for (size_t i = 0; i < 2; i++) {
        Code entry = index_address(e, table, size_add(e, loop.index, size_constant(e, i)));
        slots[i] = slot_address(e, body->frame, load_index(e, entry));
    }
    store_slot(e, slots[0], load_slot(e, slots[1]));
    loop_end(e, &loop);
}

static Code gather(Body *body, const uint32_t *values, uint32_t count, uint32_t stretch) {
    const Shape *shape = body->shape;
    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = 0; i < count; i += stretch) {
        const uint32_t pair[] = {shape->staging + i, shape->slots[values[i]]};
        Code to = slot_at(body->e, body->frame, *pair);
        if (stretch > 1)
            copy_stretch(body->e, to, home(body, values[i]), stretch);
        else if (count > MOST_UNROLLED_COPIES && !is_at_hand(body, values[i]))
            g_array_append_vals(pairs, pair, 2);
        else
            store_slot(body->e, to, fetch(body, values[i]));
    }
    if (pairs->len > 0)
        copy_by_table(body, pairs);
    return slot_at(body->e, body->frame, shape->staging);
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
