// Curves of one root that meet in a sum become one curve. That cancels relu(z) - relu(-z), finds
// abs, leaky ReLUs and hats, and grows series and tables. The merge is left out where it would
// give each reader a curve of its own in place of a few shared ones, as in a trained layer.
#include "optimize/merge.h"

enum {
    SHORT_FORM = 16, // patterns across roots are sought in forms up to this long
    // Knots that the merged curves may have beyond twice those of their parts. There is more to
    // gain where the sums have no other terms, since whole layers may then collapse.
    SPARE_KNOTS = 16,
    SPARE_KNOTS_OF_ONE_VALUE = 600,
};

// One term of one form, which is `root` or a curve of it.
typedef struct {
    FlowNode *root;
    uint32_t row, term;
} Member;

// The members of one root in one form, and their sum: `factor` times `curve`.
typedef struct {
    const Member *members;
    size_t count;
    Curve curve;
    const fmpq *factor;
} Cluster;

typedef struct {
    Flow *flow;
    Form *forms;
    Arena *scratch;
    GArray **changes; // for each form, forms to add to it
    bool cancelled;   // a sum turned out affine, so its root may now merge in turn
} Merger;

static FlowNode *member_node(const Merger *merger, Member member) {
    return form_node(merger->flow, merger->forms[member.row], member.term);
}

static const fmpq *member_weight(const Merger *merger, Member member) {
    return merger->forms[member.row].weights + member.term;
}

static void find_members(Flow *flow, Form form, uint32_t row, GArray *members) {
    uint32_t mark = ++flow->mark;
    for (uint32_t i = 0; i < form.count; i++) {
        if (form_node(flow, form, i)->kind == FLOW_CURVE) {
            FlowNode *root = node_root(form_node(flow, form, i));
            root->tally = root->mark == mark ? root->tally + 1 : 1;
            root->mark = mark;
        }
    }
    for (uint32_t i = 0; i < form.count; i++)
        form_node(flow, form, i)->tally += form_node(flow, form, i)->mark == mark;
    for (uint32_t i = 0; i < form.count; i++) {
        FlowNode *node = form_node(flow, form, i);
        Member member = {node->mark != mark && node->kind == FLOW_CURVE ? node_root(node) : node,
                         row, i};
        if (member.root->mark == mark && member.root->tally > 1)
            g_array_append_val(members, member);
    }
}

static int by_root(const void *a, const void *b) {
    uint32_t left = ((const Member *)a)->root->id, right = ((const Member *)b)->root->id;
    return (left > right) - (left < right);
}

static bool is_multiple(const Merger *merger, Cluster *cluster, const Cluster *other) {
    if (cluster->count != other->count)
        return false;
    const fmpq *ratio = exact_div(merger->scratch, member_weight(merger, cluster->members[0]),
                                  member_weight(merger, other->members[0]));
    g_auto(Rational) scaled = RATIONAL_ZERO;
    for (size_t i = 0; i < cluster->count; i++) {
        fmpq_mul(scaled, ratio, member_weight(merger, other->members[i]));
        if (member_node(merger, cluster->members[i]) != member_node(merger, other->members[i]) ||
            !fmpq_equal(scaled, member_weight(merger, cluster->members[i])))
            return false;
    }
    cluster->curve = other->curve;
    cluster->factor = exact_mul(merger->scratch, ratio, other->factor);
    return true;
}

// Sets the cluster's factor, and gives its curve.
static Curve add_up(const Merger *merger, Cluster *cluster) {
    Arena *scratch = merger->scratch;
    Curve *parts = ARENA_NEW(scratch, Curve, cluster->count);
    size_t longest = 0;
    for (size_t i = 0; i < cluster->count; i++) {
        const FlowNode *node = member_node(merger, cluster->members[i]);
        parts[i] = node == cluster->members[i].root
                       ? curve_from_line(polyline_affine(scratch, EXACT_ONE, EXACT_ZERO))
                       : node->curve->curve;
        longest = parts[i].wave_count > parts[longest].wave_count ? i : longest;
    }
    // A long series keeps its weights, which are then shared and not multiplied.
    cluster->factor = member_weight(merger, cluster->members[longest]);
    fmpq *weights = arena_rationals(scratch, cluster->count);
    for (size_t i = 0; i < cluster->count; i++)
        fmpq_div(weights + i, member_weight(merger, cluster->members[i]), cluster->factor);
    return curve_sum(scratch, parts, weights, cluster->count);
}

// Adds up each cluster, unless the results are dearer than the curves they are made of.
static bool add_up_if_cheap(const Merger *merger, Cluster *clusters, size_t count) {
    Flow *flow = merger->flow;
    size_t curves_left = 0, knots_left = 0;
    bool of_one_value = true;
    flow->mark++;
    for (size_t c = 0; c < count; c++) {
        of_one_value &= clusters[c].count == merger->forms[clusters[c].members[0].row].count;
        for (size_t i = 0; i < clusters[c].count; i++) {
            FlowNode *node = member_node(merger, clusters[c].members[i]);
            if (node->mark != flow->mark && node != clusters[c].members[i].root) {
                curves_left++;
                knots_left += 2 * node->curve->size;
            }
            node->mark = flow->mark;
        }
    }
    knots_left += of_one_value ? SPARE_KNOTS_OF_ONE_VALUE : SPARE_KNOTS;
    curves_left = of_one_value ? count : curves_left;

    g_autoptr(GHashTable) results = g_hash_table_new(NULL, NULL);
    fmpq *unused = arena_rationals(merger->scratch, 2);
    for (size_t c = 0; c < count; c++) {
        if (c && is_multiple(merger, clusters + c, clusters + c - 1))
            continue;
        Curve sum = clusters[c].curve = add_up(merger, clusters + c);
        if (curve_is_affine(sum))
            continue;
        const KeptCurve *kept = curve_table_keep(flow->curves, sum, unused, unused + 1);
        if (!g_hash_table_add(results, (void *)kept))
            continue;
        if (curves_left-- == 0 || kept->size > knots_left)
            return false;
        knots_left -= kept->size;
    }
    return true;
}

static void change(Merger *merger, uint32_t row, Form addend) {
    if (!merger->changes[row])
        merger->changes[row] = arena_array(merger->scratch, sizeof(Form));
    g_array_append_val(merger->changes[row], addend);
}

static void merge_root(Merger *merger, const Member *members, size_t count) {
    Cluster *clusters = ARENA_NEW(merger->scratch, Cluster, count);
    size_t cluster_count = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && members[end].row == members[first].row)
            end++;
        if (end - first > 1)
            clusters[cluster_count++] = (Cluster){.members = members + first, .count = end - first};
    }
    if (!add_up_if_cheap(merger, clusters, cluster_count))
        return;
    Form sum = {0};
    for (size_t c = 0; c < cluster_count; c++) {
        Cluster cluster = clusters[c];
        uint32_t row = cluster.members[0].row;
        if (c == 0 || cluster.curve.base != clusters[c - 1].curve.base)
            sum = flow_curve_of_root(merger->flow, cluster.curve, members->root);
        merger->cancelled |= sum.count && sum.indices[0] == members->root->id;
        Form scaled = sum;
        scaled.bias = exact_mul(merger->scratch, cluster.factor, sum.bias);
        if (sum.count)
            scaled.weights = exact_mul(merger->scratch, cluster.factor, sum.weights);
        change(merger, row, scaled);
        for (size_t i = 0; i < cluster.count; i++) {
            Form removal = form_of_node(member_node(merger, cluster.members[i]));
            removal.weights = exact_neg(merger->scratch, member_weight(merger, cluster.members[i]));
            change(merger, row, removal);
        }
    }
}

// Gives whether another round may find more.
static bool merge_curves(Flow *flow, Form *forms, size_t count) {
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(Member));
    for (size_t row = 0; row < count; row++)
        if (forms[row].count > 1)
            find_members(flow, forms[row], row, list);
    if (list->len == 0)
        return false;
    g_array_sort(list, by_root);
    g_autoptr(Arena) scratch = arena_new();
    Merger merger = {flow, forms, scratch, ARENA_NEW(scratch, GArray *, count), false};
    const Member *members = (const Member *)list->data;
    for (size_t first = 0, end = 0; first < list->len; first = end) {
        while (end < list->len && members[end].root == members[first].root)
            end++;
        merge_root(&merger, members + first, end - first);
    }
    for (size_t row = 0; row < count; row++) {
        if (!merger.changes[row])
            continue;
        flow_add(flow, EXACT_ONE, forms[row]);
        for (guint i = 0; i < merger.changes[row]->len; i++)
            flow_add(flow, EXACT_ONE, g_array_index(merger.changes[row], Form, i));
        forms[row] = flow_take_sum(flow);
    }
    return merger.cancelled;
}

// A pattern in one term of a form, a curve of a short sum. It rewrites the form and gives true.
typedef bool Pattern(Flow *flow, Form *form, uint32_t term, Form root_sum);

static void rewrite(Flow *flow, Form *form, Pattern *pattern) {
    for (uint32_t i = 0; form->count > 1 && form->count <= SHORT_FORM && i < form->count;) {
        const FlowNode *node = form_node(flow, *form, i);
        bool found = node->kind == FLOW_CURVE && node_root(node)->kind == FLOW_SUM &&
                     node_root(node)->operands[0].count < SHORT_FORM &&
                     pattern(flow, form, i, node_root(node)->operands[0]);
        i = found ? 0 : i + 1;
    }
}

// x + y + f(x + y): the loose terms are the root, so they can merge with its curve.
static bool gather_root(Flow *flow, Form *form, uint32_t term, Form root_sum) {
    const fmpq *weight = linear_form_weight(*form, root_sum.indices[0]);
    if (!weight)
        return false;
    const fmpq *factor = exact_div(flow->arena, weight, root_sum.weights);
    Form rest = flow_combine(flow, *form, exact_neg(flow->arena, factor), root_sum);
    if (rest.count + root_sum.count != form->count)
        return false;
    *form = flow_combine(flow, rest, factor, form_of_node(node_root(form_node(flow, *form, term))));
    return true;
}

// y + relu(x - y) and its kin: one side of the kink is in x alone and the other in y alone.
static bool find_extremum(Flow *flow, Form *form, uint32_t term, Form root_sum) {
    Arena *arena = flow->arena;
    const FlowNode *node = form_node(flow, *form, term);
    const Polyline *line = node->curve->curve.base;
    if (node->curve->size != 1 || root_sum.count != 2)
        return false;
    // The form's terms in x and y, one of which may be a sum of the two.
    const fmpq *weight = form->weights + term;
    Form rest = *form, others = flow_constant(flow, EXACT_ZERO), sides[2];
    for (uint32_t i = 0; i < form->count; i++) {
        const FlowNode *loose = form_node(flow, *form, i);
        bool of_both =
            loose->kind == FLOW_SUM && linear_form_same_indices(loose->operands[0], root_sum);
        if (!of_both && !linear_form_weight(root_sum, loose->id))
            continue;
        others = flow_combine(flow, others, form->weights + i,
                              of_both ? loose->operands[0] : form_of_node(loose));
        rest = flow_combine(flow, rest, exact_neg(arena, form->weights + i), form_of_node(loose));
    }
    if (others.count == 0)
        return false;
    Form from_kink = flow_affine(flow, EXACT_ONE, root_sum, exact_neg(arena, line->knots));
    for (int side = 0; side < 2; side++)
        sides[side] =
            flow_combine(flow, others, exact_mul(arena, weight, line->slopes + side), from_kink);
    if (sides[0].count != 1 || sides[1].count != 1)
        return false;

    // With the first operand bare, all multiples of one extremum share a node.
    bool convex = fmpq_sgn(weight) * fmpq_cmp(line->slopes + 1, line->slopes) > 0;
    bool in_order = sides[0].indices[0] == root_sum.indices[0];
    Form bare = in_order ? sides[0] : sides[1], other = in_order ? sides[1] : sides[0];
    const fmpq *inverse = exact_div(arena, EXACT_ONE, bare.weights);
    Form operands[] = {
        linear_form_unit(bare.indices),
        flow_affine(flow, inverse, other, exact_neg(arena, exact_mul(arena, inverse, bare.bias)))};
    IrOp op = convex == (fmpq_sgn(bare.weights) > 0) ? IR_MAX : IR_MIN;
    Form extremum;
    flow_instruction(flow, (IrInstruction){.op = op, .operand_count = 2}, operands, &extremum);
    extremum = flow_affine(flow, bare.weights, extremum, bare.bias);
    rest = flow_combine(flow, rest, exact_neg(arena, weight), form_of_node(node));
    *form = flow_combine(flow, rest, EXACT_ONE, extremum);
    return true;
}

static bool has_curve_of(const Flow *flow, Form form, const FlowNode *root) {
    for (uint32_t i = 0; i < form.count; i++)
        if (form_node(flow, form, i)->kind == FLOW_CURVE &&
            node_root(form_node(flow, form, i)) == root)
            return true;
    return false;
}

// A running total of several series is sealed at each layer. It opens when one of them goes on.
static bool open_total(Flow *flow, Form *form) {
    for (uint32_t i = 0; form->count > 1 && form->count <= SHORT_FORM && i < form->count; i++) {
        const FlowNode *total = form_node(flow, *form, i);
        if (total->kind != FLOW_SUM || total->operands->count > SHORT_FORM)
            continue;
        Form sum = total->operands[0];
        bool goes_on = false;
        for (uint32_t k = 0; k < sum.count; k++)
            goes_on |= form_node(flow, sum, k)->kind == FLOW_CURVE &&
                       has_curve_of(flow, *form, node_root(form_node(flow, sum, k)));
        if (goes_on) {
            Form terms = flow_combine(flow, sum, EXACT_MINUS_ONE, form_of_node(total));
            *form = flow_combine(flow, *form, form->weights + i, terms);
            return true;
        }
    }
    return false;
}

void merge_neurons(Flow *flow, Form *forms, size_t count) {
    do {
        for (size_t row = 0; row < count; row++) {
            while (open_total(flow, forms + row))
                continue;
            rewrite(flow, forms + row, gather_root);
        }
    } while (merge_curves(flow, forms, count));
    for (size_t row = 0; row < count; row++)
        rewrite(flow, forms + row, find_extremum);
}
