#include "driver/settle_claim.h"

#include "numeric/floats.h"
#include "optimize/optimize.h"

const char *settle_claim_refutation(Arena *arena, const Claim *claim, ClaimFinding finding) {
    return arena_printf(arena, "the claim to approximate %s within %.6g is false: %s", claim->text,
                        rational_nearest(claim->within), finding.reason);
}

bool settle_claim(Arena *arena, const Graph *graph, const IrProgram *program, ClaimEffort effort,
                  Contract *contract, GError **error) {
    if (!contract->claim || contract->claim->standing == STANDING_PROVED)
        return true;
    program = program ? program : optimize_graph(arena, graph, NULL, NULL);
    if (!program)
        return true;
    while (graph->label->claim != contract->claim)
        graph = graph->parts[0];
    ClaimFinding finding = claim_decide(arena, graph, program, effort);
    if (finding.verdict == VERDICT_REFUTED) {
        contract->counterexample = finding.point;
        contract->refutation = settle_claim_refutation(arena, contract->claim, finding);
        return FAIL(error, ERROR_INPUT, "%s", contract->refutation);
    }
    if (finding.verdict == VERDICT_PROVED) {
        Claim *proved = arena_copy(arena, contract->claim, 1, sizeof *proved);
        proved->standing = STANDING_PROVED;
        proved->assumes = NULL;
        contract->claim = proved;
    }
    return true;
}
