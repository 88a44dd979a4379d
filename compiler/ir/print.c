// The IR as text, for `--dump` and for tests.
#include "ir/ir.h"
#include "numeric/exact.h"

const char *ir_op_name(IrOp op) {
    static const char *const names[] = {
        [IR_LINEAR] = "linear", [IR_CLAMP] = "clamp",     [IR_ABS] = "abs",
        [IR_MIN] = "min",       [IR_MAX] = "max",         [IR_TRIANGLE] = "triangle",
        [IR_CHORD] = "chord",   [IR_CURVE] = "curve",     [IR_SIGMOID] = "sigmoid",
        [IR_TANH] = "tanh",     [IR_SOFTMAX] = "softmax", [IR_DENSE] = "dense",
        [IR_CALL] = "call",
    };
    return names[op];
}

// Short numbers exactly, long ones to six digits.
static void print_number(GString *out, const char *before, const fmpq *value) {
    char text[64];
    if (fmpq_height_bits(value) <= 32) {
        fmpq_get_str(text, 10, value);
    } else {
        MPFR_DECL_INIT(rounded, 64);
        fmpq_get_mpfr(rounded, value, MPFR_RNDN);
        mpfr_snprintf(text, sizeof text, "~%.6Rg", rounded);
    }
    g_string_append_printf(out, "%s%s", before, text);
}

static void print_values(GString *out, const IrValue *values, size_t count) {
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && values[last + 1] == values[last] + 1)
            last++;
        g_string_append_printf(out, last > first ? " v%u..v%u" : " v%u", values[first],
                               values[last]);
    }
}

static void print_attributes(GString *out, const IrInstruction *instruction) {
    static const char *const forms[] = {"hinges", "table", "search"};
    static const char *const activations[] = {"none", "relu", "leaky", "sigmoid", "tanh"};
    switch (instruction->op) {
    case IR_LINEAR:
        for (uint32_t i = 0; i < instruction->operand_count; i++)
            print_number(out, i ? " " : ", weights ", instruction->linear.weights + i);
        print_number(out, ", bias ", instruction->linear.bias);
        break;
    case IR_CLAMP:
        if (instruction->clamp.low)
            print_number(out, ", low ", instruction->clamp.low);
        if (instruction->clamp.high)
            print_number(out, ", high ", instruction->clamp.high);
        break;
    case IR_CHORD:
        g_string_append_printf(out, ", grid 2^%ld", instruction->chord.grid);
        print_number(out, ", limit ", instruction->chord.limit);
        break;
    case IR_CURVE:
        g_string_append_printf(out, ", %s%s of %zu knots",
                               instruction->curve->periodic ? "periodic " : "",
                               forms[instruction->curve->form], instruction->curve->count);
        break;
    case IR_DENSE:
        g_string_append_printf(out, ", %zu weights, activation %s",
                               affine_nonzeros(instruction->dense.map),
                               activations[instruction->dense.activation]);
        break;
    case IR_CALL:
        g_string_append_printf(out, ", f%u", instruction->call.callee->index);
        if (instruction->call.iterations > 1)
            g_string_append_printf(out, " %" G_GUINT64_FORMAT " times",
                                   instruction->call.iterations);
        break;
    default:
        break;
    }
}

void ir_print(const IrProgram *program, GString *out) {
    for (size_t f = 0; f < program->function_count; f++) {
        const IrFunction *function = program->functions[f];
        g_string_append_printf(out, "f%u, of %u inputs:\n", function->index, function->input_count);
        for (size_t i = 0; i < function->instruction_count; i++) {
            const IrInstruction *instruction = function->instructions + i;
            g_string_append_printf(out, "  v%u", instruction->result);
            if (instruction->result_count > 1)
                g_string_append_printf(out, "..v%u",
                                       instruction->result + instruction->result_count - 1);
            g_string_append_printf(out, " = %s", ir_op_name(instruction->op));
            print_values(out, instruction->operands, instruction->operand_count);
            print_attributes(out, instruction);
            g_string_append_c(out, '\n');
        }
        g_string_append(out, "  return");
        print_values(out, function->outputs, function->output_count);
        g_string_append_c(out, '\n');
    }
}
