// From the IR to steps. Calls never recurse, so each function has its own fixed slots; within it, a
// slot is used again after its value's last use. The error of each operation here is what its lemma
// in analysis/lemmas.c allows for.
#include "codegen/wide/writer.h"

#include "numeric/exact.h"

typedef struct {
    WideSequence sequence;
    WideSlot *inputs, *outputs;
} Lowered;

typedef struct {
    WideWriter *writer;
    Lowered *functions;

    // Of the function at hand. A slot with no words is not there, or not yet.
    const WideFormat *formats;
    WideSlot *slots;
    size_t *last_uses; // one past the instruction
    size_t done;       // instructions
} WideLowering;

// The network's inputs are read when they are first needed.
static WideSlot slot_of(WideLowering *lowering, IrValue value) {
    WideSlot *slot = &lowering->slots[value];
    if (slot->words == 0) {
        *slot = writer_slot(lowering->writer, lowering->formats[value]);
        write_transfer(lowering->writer, WIDE_INPUT, *slot, value);
    }
    return *slot;
}

// An instruction being written. The slots of its results are there, but for a chord's.
typedef struct {
    const WideLowering *lowering;
    WideWriter *writer;
    const IrInstruction *instruction;
    WideSlot *y, *v;
} WideSite;

static void write_linear(const WideSite *site) {
    const IrInstruction *sum = site->instruction;
    write_sum(site->writer, *site->y, site->v, sum->linear.weights, sum->operand_count,
              sum->linear.bias, false);
}

static void write_clamp(const WideSite *site) {
    Interval ends = {.low = site->instruction->clamp.low, .high = site->instruction->clamp.high};
    g_autoptr(Arena) arena = arena_new();
    write_pieces(site->writer, *site->y, *site->v, polyline_clamp(arena, ends), false);
}

// slope * v below zero, and v above.
static void write_kink(WideWriter *writer, WideSlot result, WideSlot operand, const fmpq *slope) {
    g_autoptr(Arena) arena = arena_new();
    write_pieces(writer, result, operand,
                 polyline_through(arena, 1, EXACT_ZERO, EXACT_ZERO, slope, EXACT_ONE), false);
}

static void write_abs(const WideSite *site) {
    write_kink(site->writer, *site->y, *site->v, EXACT_MINUS_ONE);
}

static void write_triangle(const WideSite *site) {
    static const fmpq half = {1, 2};
    g_autoptr(Arena) arena = arena_new();
    write_pieces(site->writer, *site->y, *site->v,
                 polyline_through(arena, 1, &half, &half, EXACT_ONE, EXACT_MINUS_ONE), true);
}

static void write_chord(const WideSite *site) {
    const IrInstruction *chord = site->instruction;
    *site->y = write_chords(site->writer, site->lowering->formats[chord->result], *site->v,
                            chord->chord.grid, rational_floor_log2(chord->chord.limit));
}

static void write_curve(const WideSite *site) {
    const IrCurve *curve = site->instruction->curve;
    write_pieces(site->writer, *site->y, *site->v, curve->line, curve->periodic);
}

static void write_min(const WideSite *site) {
    WideSlot a = site->v[0], b = site->v[1];
    bool least = site->instruction->op == IR_MIN;
    int32_t scale = site->y->format.scale, top = MAX(MAX(a.format.top, b.format.top), 1 - scale);
    WideSlot excess = writer_temporary(site->writer, (WideFormat){scale, top + 2});
    write_pair(site->writer, excess, a, -1, b, true);
    write_pair(site->writer, *site->y, least ? a : b, least ? -1 : 1, excess, false);
}

static void write_max(const WideSite *site) {
    write_min(site);
}

static void write_softmax(const WideSite *site) {
    write_softmax_of(site->writer, site->y, site->v, site->instruction->operand_count);
}

static void write_sigmoid(const WideSite *site) {
    write_sigmoid_of(site->writer, *site->y, *site->v);
}

static void write_tanh(const WideSite *site) {
    write_tanh_of(site->writer, *site->y, *site->v);
}

// The plan refuses the rows that are `floating`.
#define write_multiply NULL
#define write_divide NULL
#define write_select NULL
#define write_sqrt NULL
#define write_exp NULL
#define write_expm1 NULL
#define write_ln NULL
#define write_log1p NULL
#define write_sin NULL
#define write_cos NULL
#define write_atan NULL
#define write_erf NULL

static void write_dense(const WideSite *site) {
    WideWriter *writer = site->writer;
    WideSlot *operands = site->v;
    const Affine *map = site->instruction->dense.map;
    const fmpq *leaks = site->instruction->dense.leaks;
    uint32_t words = 1;
    for (size_t i = 0; i < map->columns; i++)
        words = MAX(words, operands[i].words);
    for (size_t i = 0; i < map->columns; i++)
        operands[i] = writer_widened(writer, operands[i], words);

    g_autofree WideSlot *terms = g_new(WideSlot, map->columns + 1);
    for (size_t row = 0; row < map->rows; row++) {
        size_t start = map->row_start[row], count = map->row_start[row + 1] - start;
        size_t kept = writer->temporaries->len;
        for (size_t i = 0; i < count; i++)
            terms[i] = operands[map->column[start + i]];
        WideSlot slot = site->y[row];
        write_sum(writer, slot, terms, count ? map->weight + start : NULL, count, &map->bias[row],
                  site->instruction->dense.rectified && !leaks);
        if (leaks)
            write_kink(writer, slot, slot, leaks + row);
        writer_release_temporaries(writer, kept);
    }
}

// A callee's outputs may lie in its inputs' memory, so they are fed back through temporaries.
static WideSequence write_iteration(WideWriter *writer, const Lowered *callee, size_t count) {
    GString *outer = writer_open(writer);
    write_runs(writer, callee->sequence, 1);
    g_autofree WideSlot *next = g_new(WideSlot, count + 1);
    for (size_t i = 0; i < count; i++) {
        next[i] = writer_temporary(writer, callee->inputs[i].format);
        write_convert(writer, next[i], callee->outputs[i]);
    }
    for (size_t i = 0; i < count; i++)
        write_convert(writer, callee->inputs[i], next[i]);
    return writer_close(writer, outer);
}

static void write_one_call(const WideSite *site, const WideSlot *results,
                           const WideSlot *operands) {
    WideWriter *writer = site->writer;
    const IrFunction *function = site->instruction->call.callee;
    uint64_t iterations = site->instruction->call.iterations;
    const Lowered *callee = &site->lowering->functions[function->index];
    for (size_t i = 0; i < function->input_count; i++)
        write_convert(writer, callee->inputs[i], operands[i]);
    if (iterations > 1)
        write_runs(writer, write_iteration(writer, callee, function->input_count), iterations - 1);
    write_runs(writer, callee->sequence, 1);
    for (size_t i = 0; i < function->output_count; i++)
        write_convert(writer, results[i], callee->outputs[i]);
}

static void write_call(const WideSite *site) {
    write_one_call(site, site->y, site->v);
}

static void write_map(const WideSite *site) {
    for (size_t i = 0; i < site->instruction->result_count; i++)
        write_one_call(site, site->y + i, site->v + i);
}

static void release_if_dead(WideLowering *lowering, IrValue value) {
    if (lowering->last_uses[value] <= lowering->done) {
        writer_release(lowering->writer, lowering->slots[value]);
        lowering->last_uses[value] = SIZE_MAX;
    }
}

static bool write_instruction(void *data, const IrInstruction *instruction, void *operands,
                              void *results) {
    static void (*const writers[])(const WideSite *) = {
#define WRITER_OF(NAME, name) write_##name,
        IR_OPERATIONS(WRITER_OF)
#undef WRITER_OF
    };
    WideLowering *lowering = data;
    WideSite site = {lowering, lowering->writer, instruction, results, operands};
    for (size_t i = 0; i < instruction->operand_count; i++)
        site.v[i] = slot_of(lowering, instruction->operands[i]);
    for (size_t i = 0; instruction->op != IR_CHORD && i < instruction->result_count; i++)
        site.y[i] = writer_slot(site.writer, lowering->formats[instruction->result + i]);
    writers[instruction->op](&site);
    writer_release_temporaries(site.writer, 0);
    lowering->done++;
    for (size_t i = 0; i < instruction->operand_count; i++)
        release_if_dead(lowering, instruction->operands[i]);
    for (size_t i = 0; i < instruction->result_count; i++)
        release_if_dead(lowering, instruction->result + i);
    return true;
}

static void write_body(WideLowering *lowering, const IrFunction *function) {
    for (size_t i = 0; i < function->instruction_count; i++)
        for (size_t j = 0; j < function->instructions[i].operand_count; j++)
            lowering->last_uses[function->instructions[i].operands[j]] = i + 1;
    for (size_t i = 0; i < function->output_count; i++)
        lowering->last_uses[function->outputs[i]] = SIZE_MAX;
    ir_walk(function, lowering->slots, sizeof(WideSlot), write_instruction, lowering);
}

static Lowered lower_function(WideLowering lowering, const IrFunction *function, bool entry) {
    WideWriter *writer = lowering.writer;
    g_autofree WideSlot *slots = lowering.slots = g_new0(WideSlot, function->value_count + 1);
    g_autofree size_t *last_uses = lowering.last_uses = g_new0(size_t, function->value_count + 1);
    Lowered lowered = {.inputs = ARENA_NEW(writer->arena, WideSlot, function->input_count),
                       .outputs = ARENA_NEW(writer->arena, WideSlot, function->output_count)};
    g_hash_table_remove_all(writer->free_slots);
    for (size_t i = 0; !entry && i < function->input_count; i++)
        slots[i] = lowered.inputs[i] = writer_slot(writer, lowering.formats[i]);

    GString *outer = writer_open(writer);
    write_body(&lowering, function);
    for (uint32_t i = 0; i < function->output_count; i++) {
        lowered.outputs[i] = slot_of(&lowering, function->outputs[i]);
        if (entry)
            write_transfer(writer, WIDE_OUTPUT, lowered.outputs[i], i);
    }
    lowered.sequence = writer_close(writer, outer);
    return lowered;
}

WideTables wide_lower(Arena *arena, const IrProgram *program, const WidePlan *plan) {
    size_t count = program->function_count;
    WideLowering lowering = {.writer = writer_new(arena),
                             .functions = ARENA_NEW(arena, Lowered, count)};
    for (size_t i = 0; i < count; i++) {
        lowering.formats = plan->formats[i];
        lowering.functions[i] = lower_function(lowering, program->functions[i], i + 1 == count);
    }
    writer_finish(lowering.writer, lowering.functions[count - 1].sequence);
    return lowering.writer->tables;
}
