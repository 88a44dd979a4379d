// Loops over consecutive slots.
#include "codegen/kernels/steps.h"

enum { UNROLLED_PIECES = 4, UNROLLED_COPIES = 12 };

void for_each_piece(const LlvmEmitter *e, size_t count, PieceVisitor *visit, const void *data) {
    LlvmEmitter piece = with_lanes(e, native_lanes(e));
    size_t done = 0;
    if (count / piece.lanes > UNROLLED_PIECES) {
        done = count - count % piece.lanes;
        LlvmLoop loop = loop_until(e, done, piece.lanes);
        visit(&piece, loop.index, data);
        loop_end(e, &loop);
    }
    for (; done < count; done += piece.lanes) {
        while (piece.lanes > count - done)
            piece.lanes /= 2;
        visit(&piece, size_constant(e, done), data);
    }
}

// A vector load would stall on the scalar stores that just wrote one point's slots.
void copy_slots(const LlvmEmitter *e, Code to, Code from, size_t count) {
    if (count <= UNROLLED_COPIES) {
        for (size_t i = 0; i < count; i++)
            store_slot(e, slot_at(e, to, i), load_slot(e, slot_at(e, from, i)));
        return;
    }
    LlvmLoop loop = loop_until(e, count, 1);
    store_slot(e, slot_address(e, to, loop.index), load_slot(e, slot_address(e, from, loop.index)));
    loop_end(e, &loop);
}

void copy_stretch(const LlvmEmitter *e, Code to, Code from, unsigned count) {
    const LlvmEmitter all = with_lanes(e, count);
    if (e->lanes == 1)
        store_numbers(e, to, load_numbers(&all, from));
    else
        copy_slots(e, to, from, count);
}

typedef struct {
    SlotPass pass;
    size_t count;
    bool tile; // lanes are points, and else consecutive places
} SlotLoop;

static Code place_in(const LlvmEmitter *e, const SlotLoop *loop, Code block, Code place) {
    return strided_address(e, block, place, loop->tile ? e->lanes : 1);
}

static void map_place(const LlvmEmitter *e, Code place, const void *data) {
    const SlotLoop *loop = data;
    const SlotPass *pass = &loop->pass;
    Code *v = ARENA_NEW(e->arena, Code, pass->inputs + pass->lists + pass->outputs);
    Code *listed = v + pass->inputs, *y = listed + pass->lists;
    for (uint32_t i = 0; i < pass->inputs; i++) {
        Code from = pass->from[i];
        v[i] = i < MOST_SHARED_INPUTS && pass->shared >> i & 1
                   ? (loop->tile ? load_slot : load_splat)(e, from)
                   : (loop->tile ? load_slot : load_numbers)(e, place_in(e, loop, from, place));
    }
    for (uint32_t i = 0; i < pass->lists; i++) {
        Code list = address_at(e, pass->table, i * loop->count);
        listed[i] = (loop->tile ? load_splat : load_numbers)(e, strided_address(e, list, place, 1));
    }
    pass->map(e, v, y, pass->record, pass->data);
    for (uint32_t i = 0; i < pass->outputs; i++) {
        Code slot = size_add(e, place, size_constant(e, i * loop->count));
        (loop->tile ? store_slot : store_numbers)(e, place_in(e, loop, pass->to, slot), y[i]);
    }
}

// void (to, record, table, from...)
void map_slots(const LlvmEmitter *outer, const char *name, size_t count, SlotPass pass) {
    LlvmEmitter inner, *e = &inner;
    Code *arguments = ARENA_NEW(outer->arena, Code, pass.inputs + 3);
    arguments[0] = pass.to;
    arguments[1] = pass.record;
    arguments[2] = pass.table;
    memcpy(arguments + 3, pass.from, pass.inputs * sizeof(Code));
    g_autofree char *signature = g_strnfill(pass.inputs + 4, 'p');
    signature[0] = 'v';
    if (function_open(e, outer, signature, "%s.%zu.%u.%u", name, count, pass.lists, pass.shared)) {
        Code *parameters = ARENA_NEW(e->arena, Code, pass.inputs + 3);
        LLVMGetParams(e->function, parameters);
        pass.to = parameters[0];
        pass.record = parameters[1];
        pass.table = parameters[2];
        pass.from = parameters + 3;
        SlotLoop places = {pass, count, e->lanes > 1};
        if (places.tile) {
            LlvmLoop loop = loop_until(e, count, 1);
            map_place(e, loop.index, &places);
            loop_end(e, &loop);
        } else {
            for_each_piece(e, count, map_place, &places);
        }
        function_close(e, NULL);
    }
    llvm_call(outer, e->function, arguments);
}
