// Neighbouring instructions that do the same become one step: those of one map slide over their
// operands, and those that go through consecutive values become a map, which runs in vectors.
#include "analysis/quantized.h"
#include "codegen/schedule/draft.h"

enum {
    MOST_RUN_OPERANDS = 16, // a longer sum takes several maps
    LEAST_MAPPED_INPUTS = 16,
    LEAST_PERIOD = 64,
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
    alike = next->dense.map == first->dense.map && next->rectified == first->rectified &&
            !leaks == !others;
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

static bool same_weights(const IrInstruction *a, const IrInstruction *b) {
    return rationals_equal(a->linear.weights, b->linear.weights, a->operand_count);
}

// Whether the weights of sums come round again, as those of a depthwise convolution do at each
// position. Runs that end there share their lists.
static bool restarts(const IrInstruction *first, uint32_t length) {
    return first->op == IR_LINEAR && length >= LEAST_PERIOD &&
           same_weights(first, first + length) && !same_weights(first, first + 1);
}

static uint32_t run_length(const Draft *draft, const IrInstruction *first, size_t most,
                           const uint32_t *numbers) {
    bool dense = first->op == IR_DENSE;
    bool mappable = !ir_callee(first) && first->op != IR_SOFTMAX && first->operand_count > 0;
    uint32_t length = 1;
    while ((dense || mappable) && length < most && repeats(first, first + length) &&
           (dense || (advances(draft, first, first + length, numbers) && !restarts(first, length))))
        length++;
    return length;
}

// Some of the terms of each sum of a run. Their constant 0 is the bias, which the first part has.
typedef struct {
    const IrInstruction *sums;
    uint32_t length, first, count;
} RunTerms;

static double constant_of(const Draft *draft, RunTerms terms, uint32_t place, uint32_t index) {
    const IrInstruction *sum = terms.sums + place;
    if (index > 0)
        return pool_round(draft->pool, sum->linear.weights + terms.first + index - 1);
    return terms.first == 0 ? pool_round(draft->pool, sum->linear.bias) : 0;
}

// Its inputs are the terms, the sum of any before them, and then from lists the constants on which
// the places differ.
static Callee terms_as_function(const Draft *draft, RunTerms terms, uint32_t *lists) {
    uint32_t count = terms.count, inputs = count + (terms.first > 0);
    uint32_t listed[MOST_RUN_OPERANDS + 1] = {0}, addends[MOST_RUN_OPERANDS + 1];
    pool_open(draft->pool, false);
    for (uint32_t k = 0; k <= count; k++) {
        for (uint32_t i = 1; !listed[k] && i < terms.length; i++)
            if (constant_of(draft, terms, i, k) != constant_of(draft, terms, 0, k))
                listed[k] = inputs++;
        for (uint32_t i = 0; listed[k] && i < terms.length; i++)
            pool_add_real(draft->pool, constant_of(draft, terms, i, k));
    }
    *lists = pool_close(draft->pool);
    Draft each = draft_open(draft->lowering, inputs);
    for (uint32_t i = 0; i < count; i++)
        addends[i] = listed[i + 1] ? draft_step(&each, (StepKind){.op = IR_MULTIPLY},
                                                (uint32_t[]){i, listed[i + 1]}, 2)
                                   : i;
    for (uint32_t k = 0; k <= count; k++)
        draft_constant(&each, listed[k] ? k > 0 : constant_of(draft, terms, 0, k));
    if (listed[0] || terms.first > 0) {
        addends[count++] = listed[0] ? listed[0] : terms.count;
        draft_constant(&each, 1);
    }
    uint32_t output = draft_step(&each, (StepKind){.op = IR_LINEAR}, addends, count);
    return draft_close(&each, &output, 1);
}

// A block for each of the terms, and room for one more.
static uint32_t *blocks_of(RunTerms terms, const uint32_t *numbers) {
    uint32_t *blocks = g_new(uint32_t, ((size_t)terms.count + 1) * terms.length);
    for (size_t i = 0; i < (size_t)terms.count * terms.length; i++)
        blocks[i] = numbers[terms.sums[i % terms.length].operands[terms.first + i / terms.length]];
    return blocks;
}

static void add_sums(Draft *draft, RunTerms terms, uint32_t *numbers) {
    uint32_t *results = numbers + terms.sums->result, lists = 0;
    for (; terms.first < terms.sums->operand_count; terms.first += terms.count) {
        terms.count = MIN(terms.sums->operand_count - terms.first, MOST_RUN_OPERANDS);
        g_autofree uint32_t *blocks = blocks_of(terms, numbers);
        memcpy(blocks + (size_t)terms.count * terms.length, results,
               terms.length * sizeof *results);
        Callee part = terms_as_function(draft, terms, &lists);
        uint32_t count = terms.count + (terms.first > 0);
        number_from(results, lower_map_step(draft, part, blocks, count, terms.length, lists),
                    terms.length);
    }
}

static bool add_mapped(Draft *draft, const IrInstruction *first, uint32_t length,
                       uint32_t *numbers) {
    if (length < LEAST_MAPPED_VALUES)
        return false;
    RunTerms terms = {first, length, 0, first->operand_count};
    if (first->op == IR_LINEAR) {
        add_sums(draft, terms, numbers);
        return true;
    }
    uint32_t inputs[MOST_RUN_OPERANDS], output = 0;
    number_from(inputs, 0, terms.count);
    Draft each = draft_open(draft->lowering, terms.count);
    lower_instruction(&each, first, inputs, &output);
    g_autofree uint32_t *blocks = blocks_of(terms, numbers);
    lower_map(draft, draft_close(&each, &output, 1), blocks, terms.count * length,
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
