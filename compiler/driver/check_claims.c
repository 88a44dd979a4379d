// A network with no parameters is decided as it is built. A family is proved by parts; failing
// that, small members are decided, which can only refute it.
#include "driver/check_claims.h"

#include "driver/settle_claim.h"
#include "elaborate/by_parts.h"
#include "elaborate/members.h"
#include "elaborate/module.h"
#include "graph/domain.h"
#include "optimize/optimize.h"
#include "term/instantiate.h"

enum { MOST_BYTES = 1 << 24 };  // of a network that is built only for the sake of its claim
enum { MOST_OPEN_MEMBERS = 2 }; // each of which takes a whole budget

typedef struct {
    Job *job;
    GHashTable *findings; // by term
    size_t *allowance;
} BuiltClaims;

static ClaimFinding decide_graph(Job *job, const Graph *labelled, ClaimEffort effort) {
    g_autoptr(Arena) scratch = arena_new();
    const IrProgram *program = optimize_graph(scratch, labelled, NULL, NULL);
    ClaimFinding finding = program
                               ? claim_decide(job->arena, labelled, program, effort)
                               : (ClaimFinding){.reason = "the network is too large to optimize"};
    if (finding.verdict == VERDICT_REFUTED)
        finding.reason = settle_claim_refutation(job->arena, labelled->label->claim, finding);
    return finding;
}

static bool afford(BuiltClaims *built, const Term *term) {
    slong depth = 0, inputs = 0;
    if (!formula_get_integer(term->depth, &depth) || !formula_get_integer(term->inputs, &inputs) ||
        (size_t)depth + (size_t)inputs > *built->allowance)
        return false;
    *built->allowance -= (size_t)(depth + inputs);
    return true;
}

static const ClaimFinding *decide_term(BuiltClaims *built, const Term *labelled) {
    ClaimFinding *finding = g_hash_table_lookup(built->findings, labelled);
    if (finding)
        return finding;
    Job *job = built->job;
    finding = ARENA_NEW(job->arena, ClaimFinding, 1);
    const Graph *graph =
        afford(built, labelled)
            ? term_instantiate_within(elaborator_terms(job->elaborator), labelled, MOST_BYTES, NULL)
            : NULL;
    if (graph)
        *finding = decide_graph(job, graph, CLAIM_QUICK);
    g_hash_table_insert(built->findings, (gpointer)labelled, finding);
    return finding;
}

static bool prove_built(void *data, const Term *labelled) {
    return decide_term(data, labelled)->verdict == VERDICT_PROVED;
}

static ClaimFinding decide_member(Job *job, const ClauseMember *member, ClaimEffort effort) {
    if (!member->kept)
        return decide_graph(job, member->graph, effort);
    ClaimFinding finding =
        claim_decide_kept(job->arena, member->graph, member->kept, member->domain, effort);
    if (finding.verdict == VERDICT_REFUTED)
        finding.reason =
            arena_printf(job->arena, "the network does not keep this one: %s", finding.reason);
    return finding;
}

static void refute(Job *job, ClauseReport *report, const ClauseMember *member,
                   ClaimFinding finding) {
    const char *point = domain_point_source(job->arena, finding.point, member->graph->inputs);
    bool named = *member->arguments;
    report->standing = CLAUSE_REFUTED;
    report->witness =
        named ? arena_printf(job->arena, "%s at %s", member->arguments, point) : point;
    report->reason = finding.reason;
    diagnostics_error(job->diagnostics, report->span, "%s%s%s%s", named ? "for " : "",
                      member->arguments, named ? ": " : "", finding.reason);
}

static void decide_members(Job *job, ClauseReport *report) {
    bool many = members_are_many(report);
    const GArray *members = members_of_clause(job->elaborator, report);
    guint proved = 0, tried = 0;
    for (; tried < members->len && tried - proved < MOST_OPEN_MEMBERS; tried++) {
        const ClauseMember *member = &g_array_index(members, ClauseMember, tried);
        ClaimFinding finding = decide_member(job, member, many ? CLAIM_QUICK : CLAIM_THOROUGH);
        if (finding.verdict == VERDICT_REFUTED) {
            refute(job, report, member, finding);
            return;
        }
        proved += finding.verdict == VERDICT_PROVED;
        report->reason = many ? report->reason : finding.reason;
    }
    if (!many && proved)
        report->standing = CLAUSE_PROVED;
    else if (many && members->len > 0)
        report->reason = arena_printf(job->arena, "%s; it is proved for %u of %u small members",
                                      report->reason, proved, tried);
}

static void check_claim(Job *job, ClauseReport *report) {
    g_autoptr(GHashTable) findings = g_hash_table_new(NULL, NULL);
    BuiltClaims built = {job, findings, &(size_t){CHECK_CLAIMS_ALLOWANCE}};
    bool many = members_are_many(report);
    report->reason = "the network is too large to build";
    if (!many)
        decide_members(job, report);
    if (report->standing == CLAUSE_REFUTED || clause_is_proved(report->standing))
        return;
    ClauseReport by_parts = *report;
    by_parts_prove_clause(job->elaborator, &by_parts, prove_built, &built);
    if (many || clause_is_proved(by_parts.standing))
        *report = by_parts;
    if (many && !clause_is_proved(report->standing))
        decide_members(job, report);
}

void check_claims(Job *job, GArray *reports) {
    for (guint i = 0; i < reports->len; i++) {
        ClauseReport *report = &g_array_index(reports, ClauseReport, i);
        if ((report->kind == CLAUSE_APPROXIMATES || report->kind == CLAUSE_KEEPS) &&
            report->standing != CLAUSE_REFUTED && !report->owner->broken)
            check_claim(job, report);
    }
}

static const Family *settle_family(BuiltClaims *built, const Family *given) {
    Job *job = built->job;
    Family *family = arena_copy(job->arena, given, 1, sizeof *given);
    if (family->claim.within && family->claim.standing != STANDING_PROVED &&
        family->term->variables->count == 0) {
        const ClaimFinding *finding = decide_term(built, family->term);
        if (finding->verdict == VERDICT_REFUTED) {
            diagnostics_error(job->diagnostics, NO_SPAN, "%s: %s", family->name, finding->reason);
            return NULL;
        }
        if (finding->verdict == VERDICT_PROVED) {
            family->claim.standing = STANDING_PROVED;
            family->claim.assumes = NULL;
        }
    }
    by_parts_settle_family(job->elaborator, family, prove_built, built);
    if (given->at_defaults == given)
        family->at_defaults = family;
    else if (given->at_defaults)
        family->at_defaults = settle_family(built, given->at_defaults);
    return given->at_defaults && !family->at_defaults ? NULL : family;
}

const Family *check_family_claim(Job *job, const Family *family, size_t *allowance) {
    g_autoptr(GHashTable) findings = g_hash_table_new(NULL, NULL);
    return settle_family(&(BuiltClaims){job, findings, allowance}, family);
}
