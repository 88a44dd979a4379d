// A flow as text, for `--dump`.
#include "optimize/flow.h"

static void print_forms(GString *out, const Flow *flow, const Form *forms, size_t count) {
    for (const Form *form = forms; form < forms + count; form++) {
        ir_print_number(out, " (", form->bias);
        for (uint32_t i = 0; i < form->count; i++) {
            ir_print_number(out, " + ", form->weights + i);
            g_string_append_printf(out, " n%u", form_node(flow, *form, i)->place);
        }
        g_string_append_c(out, ')');
    }
}

static void print_node(GString *out, const Flow *flow, const FlowNode *node) {
    static const char *const kinds[] = {[FLOW_SUM] = "sum",
                                        [FLOW_HELD] = "held",
                                        [FLOW_CURVE] = "curve",
                                        [FLOW_RECTIFIER] = "rectifier",
                                        [FLOW_RESULT] = "result"};
    const IrInstruction *instruction = node->kind == FLOW_INSTRUCTION ? node->instruction : NULL;
    g_string_append_printf(out, "  n%u = %s", node->place,
                           instruction ? ir_op_name(instruction->op) : kinds[node->kind]);
    print_forms(out, flow, node->operands, node->operand_count);
    if (instruction && ir_operation(instruction->op)->print)
        ir_operation(instruction->op)->print(out, instruction);
    else if (node->kind == FLOW_CURVE)
        g_string_append_printf(out, ", %zu knots, %zu waves", node->curve->curve.base->count,
                               node->curve->curve.wave_count);
    else if (node->kind == FLOW_RECTIFIER)
        ir_print_number(out, ", leak ", node->leak);
    else if (node->kind == FLOW_RESULT)
        g_string_append_printf(out, ", number %u", node->index);
    g_string_append_c(out, '\n');
}

void flow_print(const Flow *flow, GString *out) {
    g_string_append_printf(out, "flow of %zu inputs:\n", flow->input_count);
    for (size_t i = flow->input_count; i < flow->live_count; i++)
        print_node(out, flow, flow->live[i]);
    g_string_append(out, "  return");
    print_forms(out, flow, flow->outputs, flow->output_count);
    g_string_append_c(out, '\n');
}
