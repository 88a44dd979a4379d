// Neighbouring instructions that do the same become one step: those of one map slide over their
// operands, and those that go through consecutive values become a map, which runs in vectors.
#include "analysis/quantized.h"
#include "codegen/schedule/draft.h"

enum {
    MOST_RUN_OPERANDS = 16,
    LEAST_MAPPED_INPUTS = 16,
    LONGEST_STRETCH = 8,
    OPERANDS_A_COPY = 16, // stretches are worth so few copies
};

static bool repeats(const IrInstruction *first, const IrInstruction *next) {
    const IrOperation *operation = ir_operation(first->op);
    bool alike = next->op == first->op && next->operand_count == first->operand_count;
    for (uint32_t i = 0; alike && i < first->operand_count; i++)
        alike = next->operands[i] < first->result;
    if (!alike || first->op != IR_DENSE)
        return alike &&
               (first->op == IR_LINEAR || !operation->same || operation->same(first, next));
    const fmpq *leaks = first->dense.leaks, *others = next->dense.leaks;
    alike = next->dense.map == first->dense.map &&
            next->dense.rectified == first->dense.rectified && !leaks == !others;
    for (uint32_t row = 0; alike && leaks && row < first->result_count; row++)
        alike = fmpq_equal(leaks + row, others + row);
    return alike;
}

// Whether each operand is that of the instruction before, as in the run so far, or else lies right
// after it in a block. Inputs count as one where layers make the program run in vectors anyway.
static bool advances(const Draft *draft, const IrInstruction *first, const IrInstruction *next,
                     const uint32_t *numbers) {
    bool any = false, inputs = draft->input_count >= LEAST_MAPPED_INPUTS &&
                               g_hash_table_size(draft->lowering->maps) > 0;
    for (uint32_t i = 0; i < next->operand_count; i++) {
        IrValue before = next[-1].operands[i];
        bool moves = first[1].operands[i] != first->operands[i] || i >= MOST_SHARED_INPUTS;
        if (next->operands[i] != before + moves ||
            (moves && !((inputs || before >= draft->input_count) &&
                        draft_in_place(draft, numbers + before, 2))))
            return false;
        any |= moves;
    }
    return any;
}

static uint32_t run_length(const Draft *draft, const IrInstruction *first, size_t most,
                           const uint32_t *numbers) {
    bool dense = first->op == IR_DENSE;
    bool mappable = !ir_callee(first) && first->op != IR_SOFTMAX && first->operand_count > 0 &&
                    first->operand_count <= MOST_RUN_OPERANDS;
    uint32_t length = 1;
    while ((dense || mappable) && length < most && repeats(first, first + length) &&
           (dense || advances(draft, first, first + length, numbers)))
        length++;
    return length;
}

// The bias is constant 0.
static double linear_constant(const Draft *draft, const IrInstruction *sum, uint32_t index) {
    return pool_round(draft->pool, index ? sum->linear.weights + index - 1 : sum->linear.bias);
}

// The sums of a run as one function. A constant on which they differ is one more input, from a
// list.
static Callee sums_as_function(const Draft *draft, const IrInstruction *first, uint32_t length,
                               uint32_t *lists) {
    uint32_t count = first->operand_count, inputs = count, listed[MOST_RUN_OPERANDS + 1] = {0};
    pool_open(draft->pool, false);
    for (uint32_t k = 0; k <= count; k++) {
        for (uint32_t i = 1; !listed[k] && i < length; i++)
            if (linear_constant(draft, first + i, k) != linear_constant(draft, first, k))
                listed[k] = inputs++;
        for (uint32_t i = 0; listed[k] && i < length; i++)
            pool_add_real(draft->pool, linear_constant(draft, first + i, k));
    }
    *lists = pool_close(draft->pool);
    Draft each = draft_open(draft->lowering, inputs);
    uint32_t terms[MOST_RUN_OPERANDS + 1];
    for (uint32_t i = 0; i < count; i++)
        terms[i] = listed[i + 1] ? draft_step(&each, (StepKind){.op = IR_MULTIPLY},
                                              (uint32_t[]){i, listed[i + 1]}, 2)
                                 : i;
    for (uint32_t k = 0; k <= count; k++)
        draft_constant(&each, listed[k] ? k > 0 : linear_constant(draft, first, k));
    if (listed[0]) {
        terms[count++] = listed[0];
        draft_constant(&each, 1);
    }
    uint32_t output = draft_step(&each, (StepKind){.op = IR_LINEAR}, terms, count);
    return draft_close(&each, &output, 1);
}

static bool add_mapped(Draft *draft, const IrInstruction *first, uint32_t length,
                       uint32_t *numbers) {
    if (length < LEAST_MAPPED_VALUES)
        return false;
    uint32_t count = first->operand_count, inputs[MOST_RUN_OPERANDS], output = 0, lists = 0;
    g_autofree uint32_t *operands = g_new(uint32_t, (size_t)count *length);
    for (size_t i = 0; i < (size_t)count * length; i++)
        operands[i] = numbers[first[i % length].operands[i / length]];
    if (first->op == IR_LINEAR) {
        Callee sums = sums_as_function(draft, first, length, &lists);
        number_from(numbers + first->result,
                    lower_map_step(draft, sums, operands, count, length, lists), length);
        return true;
    }
    number_from(inputs, 0, count);
    Draft each = draft_open(draft->lowering, count);
    lower_instruction(&each, first, inputs, &output);
    lower_map(draft, draft_close(&each, &output, 1), operands, count * length,
              numbers + first->result);
    return true;
}

// Makes each `stretch` of the operands consecutive slots, unless that takes too many copies. Those
// at a convolution's border are not, but they recur, and each is copied once.
static bool line_up(Draft *draft, uint32_t *operands, size_t count, uint32_t stretch) {
    g_autoptr(GHashTable) known =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autoptr(GArray) copies = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autofree guint *ends = g_new0(guint, count / stretch); // among the copies
    for (size_t i = 0; i < count; i += stretch) {
        if (draft_in_place(draft, operands + i, stretch))
            continue;
        g_autoptr(GBytes) key = g_bytes_new_static(operands + i, stretch * sizeof *operands);
        if (!g_hash_table_contains(known, key)) {
            g_array_append_vals(copies, operands + i, stretch);
            g_hash_table_insert(known, g_bytes_ref(key), GUINT_TO_POINTER(copies->len));
        }
        ends[i / stretch] = GPOINTER_TO_UINT(g_hash_table_lookup(known, key));
        if ((size_t)copies->len * OPERANDS_A_COPY > count)
            return false;
    }
    if (copies->len > 0)
        lower_in_place(draft, (uint32_t *)copies->data, copies->len);
    for (size_t i = 0; i < count; i++)
        if (ends[i / stretch])
            operands[i] =
                g_array_index(copies, uint32_t, ends[i / stretch] - stretch + i % stretch);
    return true;
}

static bool add_sliding(Draft *draft, const IrInstruction *first, uint32_t positions,
                        uint32_t *numbers) {
    size_t columns = first->operand_count, count = columns * positions;
    if (positions < 2 || quantized_map(draft->lowering->plan, first->dense.map))
        return false;
    g_autofree uint32_t *operands = g_new(uint32_t, count);
    bool scattered = false;
    for (size_t p = 0; p < positions; p++) {
        ir_gather(operands + p * columns, numbers, sizeof *numbers, first[p].operands, columns);
        scattered |= !draft_in_place(draft, operands + p * columns, columns);
    }
    if (!lower_sliding_pays(first->dense.map, positions, scattered))
        return false;
    uint32_t stretch = LONGEST_STRETCH;
    while (stretch > 1 && (columns % stretch || !line_up(draft, operands, count, stretch)))
        stretch--;
    StepKind kind = lower_dense_kind(draft, first);
    kind.result_count *= positions;
    kind.iterations = positions;
    kind.size = stretch;
    number_from(numbers + first->result, draft_step(draft, kind, operands, count),
                kind.result_count);
    return true;
}

void lower_instructions(Draft *draft, const IrFunction *function, uint32_t *numbers) {
    g_autofree uint32_t *operands = g_new(uint32_t, function->most_operands + 1);
    for (size_t done = 0; done < function->instruction_count;) {
        const IrInstruction *first = function->instructions + done;
        uint32_t length = run_length(draft, first, function->instruction_count - done, numbers);
        done += length;
        if ((first->op == IR_DENSE ? add_sliding : add_mapped)(draft, first, length, numbers))
            continue;
        for (const IrInstruction *each = first; each < first + length; each++) {
            ir_gather(operands, numbers, sizeof *numbers, each->operands, each->operand_count);
            lower_instruction(draft, each, operands, numbers + each->result);
        }
    }
}
