#include "ir/trace.h"

#include "numeric/rational.h"

enum { SMOOTH_WORK = 200 };

// Which multiple of 2^-exponent lies just below `value`.
static guint cell(const fmpq *value, slong exponent) {
    g_auto(Rational) scaled = RATIONAL_ZERO;
    rational_shift(scaled, value, exponent);
    fmpz_fdiv_q(fmpq_numref(scaled), fmpq_numref(scaled), fmpq_denref(scaled));
    fmpz_one(fmpq_denref(scaled));
    return rational_hash(scaled);
}

static guint curve_piece(const IrCurve *curve, const fmpq *v) {
    g_auto(Rational) x = RATIONAL_ZERO;
    fmpq_set(x, v);
    if (curve->periodic)
        fmpz_fdiv_r(fmpq_numref(x), fmpq_numref(x), fmpq_denref(x));
    size_t first = 0;
    for (size_t end = curve->count; first < end;) {
        size_t middle = (first + end) / 2;
        if (fmpq_cmp(&curve->knots[middle], x) <= 0)
            first = middle + 1;
        else
            end = middle;
    }
    return hash_combine(first, curve->periodic ? cell(v, 0) : 0);
}

static guint piece_of(const IrInstruction *instruction, const fmpq *y, const fmpq *x) {
    guint piece = 0;
    switch (instruction->op) {
    case IR_CLAMP:
    case IR_ABS:
    case IR_MIN:
    case IR_MAX:
        return fmpq_cmp(y, x) > 0 ? 1 : 2 * !fmpq_equal(y, x);
    case IR_TRIANGLE:
        return cell(x, 1);
    case IR_CHORD:
        return cell(x, -instruction->chord.grid);
    case IR_CURVE:
        return curve_piece(instruction->curve, x);
    case IR_DENSE:
        for (size_t i = 0; i < instruction->result_count; i++)
            piece = hash_combine(piece, fmpq_sgn(&y[i]) > 0);
        return instruction->dense.activation == IR_ACTIVATION_NONE ? 0 : piece;
    default:
        return 0;
    }
}

// Rational arithmetic is well short of linear in the length, because of its divisors.
static uint64_t work_of(const IrInstruction *instruction, const fmpq *x) {
    uint64_t words = 1, terms = instruction->operand_count + 4;
    for (size_t i = 0; i < instruction->operand_count; i++)
        words =
            MAX(words, (uint64_t)(fmpz_size(fmpq_numref(&x[i])) + fmpz_size(fmpq_denref(&x[i]))));
    bool smooth = instruction->op == IR_SIGMOID || instruction->op == IR_TANH ||
                  instruction->op == IR_SOFTMAX;
    if (instruction->op == IR_DENSE) {
        terms = affine_nonzeros(instruction->dense.map) + instruction->result_count;
        smooth = instruction->dense.activation == IR_ACTIVATION_SIGMOID ||
                 instruction->dense.activation == IR_ACTIVATION_TANH;
    }
    return terms * words * (1 + words / 64) + smooth * SMOOTH_WORK * instruction->result_count;
}

static bool trace_function(Trace *trace, const IrFunction *function, fmpq *y, const fmpq *x);

static bool trace_instruction(Trace *trace, const IrInstruction *instruction, fmpq *y,
                              const fmpq *x) {
    if (instruction->op == IR_CALL) {
        for (uint64_t i = 0; i < instruction->call.iterations; i++)
            if (!trace_function(trace, instruction->call.callee, y, i ? y : x))
                return false;
        return true;
    }
    trace->work += work_of(instruction, x);
    if (trace->work > trace->most_work)
        return false;
    ir_evaluate(instruction, y, x);
    trace->piece = hash_combine(trace->piece, piece_of(instruction, y, x));
    return true;
}

static bool trace_function(Trace *trace, const IrFunction *function, fmpq *y, const fmpq *x) {
    fmpq *values = _fmpq_vec_init(function->value_count);
    for (size_t i = 0; i < function->input_count; i++)
        fmpq_set(&values[i], &x[i]);
    trace->work += 4 + function->input_count;
    bool within = trace->work <= trace->most_work;
    for (size_t i = 0; within && i < function->instruction_count; i++) {
        const IrInstruction *instruction = &function->instructions[i];
        g_autofree fmpq *borrowed = g_new(fmpq, instruction->operand_count + 1);
        for (size_t j = 0; j < instruction->operand_count; j++)
            borrowed[j] = values[instruction->operands[j]];
        within = trace_instruction(trace, instruction, values + instruction->result, borrowed);
    }
    for (size_t i = 0; i < function->output_count; i++)
        fmpq_set(&y[i], &values[function->outputs[i]]);
    _fmpq_vec_clear(values, function->value_count);
    return within;
}

bool trace_program(Trace *trace, const IrProgram *program, fmpq *y, const fmpq *x) {
    trace->piece = 0;
    return trace_function(trace, ir_entry(program), y, x);
}
