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

static void map_piece(const LlvmEmitter *e, Code first, const void *data) {
    const SlotPass *pass = data;
    Code v = load_numbers(e, strided_address(e, pass->from, first, 1));
    Code table =
        pass->row_values ? load_numbers(e, strided_address(e, pass->table, first, 1)) : pass->table;
    store_numbers(e, strided_address(e, pass->to, first, 1), pass->map(e, v, table, pass->data));
}

void map_slots(const LlvmEmitter *outer, const char *name, size_t count, SlotPass pass) {
    LlvmEmitter inner, *e = &inner;
    Code arguments[] = {pass.to, pass.from, pass.table};
    if (function_open(e, outer, "vppp", "%s.%zu", name, count)) {
        pass.to = llvm_parameter(e, 0);
        pass.from = llvm_parameter(e, 1);
        pass.table = llvm_parameter(e, 2);
        if (e->lanes == 1) {
            for_each_piece(e, count, map_piece, &pass);
        } else {
            LlvmLoop loop = loop_until(e, count, 1);
            Code v = load_slot(e, slot_address(e, pass.from, loop.index)), table = pass.table;
            table =
                pass.row_values ? load_splat(e, strided_address(e, table, loop.index, 1)) : table;
            store_slot(e, slot_address(e, pass.to, loop.index), pass.map(e, v, table, pass.data));
            loop_end(e, &loop);
        }
        function_close(e, NULL);
    }
    llvm_call(outer, e->function, arguments);
}
