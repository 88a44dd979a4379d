// The box becomes the network's outermost label, so every later rule takes it as it takes `on`.
#include "driver/domain_option.h"

#include "elaborate/constant.h"
#include "formats/points/points.h"
#include "graph/domain.h"

enum { INEXACT_MARGIN_BITS = 250 };

typedef struct {
    size_t count;
    fmpq *low, *high;
} GivenEnds;

static bool is_interval(const Constant *value) {
    return value->kind == CONSTANT_LIST && value->count == 2 &&
           value->items[0].kind == CONSTANT_NUMBER && value->items[1].kind == CONSTANT_NUMBER;
}

// An irrational end moves inward, so that a claim with the same end still covers the box.
static void read_end(fmpq *end, const Constant *value, slong inward) {
    fmpq_set_si(end, value->exact ? 0 : inward, 1);
    rational_shift(end, end, -INEXACT_MARGIN_BITS);
    fmpq_add(end, end, value->number);
}

static bool read_intervals(const Constant *list, GivenEnds ends, GError **error) {
    bool shared = is_interval(list), listed = list->kind == CONSTANT_LIST;
    for (size_t i = 0; listed && i < list->count; i++)
        listed = is_interval(&list->items[i]);
    if (!shared && !listed)
        return FAIL(error, ERROR_INPUT,
                    "a domain is [a, b] for every input, [[a1, b1], ...], or a file of points");
    if (!shared && list->count != ends.count)
        return FAIL(error, ERROR_INPUT,
                    "the domain has %zu interval%s, but the network has %zu input%s", list->count,
                    list->count == 1 ? "" : "s", ends.count, ends.count == 1 ? "" : "s");
    for (size_t i = 0; i < ends.count; i++) {
        const Constant *pair = shared ? list->items : list->items[i].items;
        int order = fmpq_cmp(pair[0].number, pair[1].number);
        if (order > 0)
            return FAIL(error, ERROR_INPUT, "the domain's interval for input %zu is empty", i + 1);
        read_end(&ends.low[i], &pair[0], order < 0);
        read_end(&ends.high[i], &pair[1], -(order < 0));
    }
    return true;
}

static bool enclose_points(const char *path, PointHeader header, GivenEnds ends, GError **error) {
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(PointReader) reader = point_reader_open(path, ends.count, error);
    if (!reader)
        return false;
    point_reader_set_header(reader, header);
    fmpq *x = arena_rationals(scratch, ends.count);
    for (size_t seen = 0, count; point_reader_read_exact(reader, x, 1, &count, error); seen++) {
        if (count == 0)
            return seen > 0 || FAIL(error, ERROR_INPUT, "%s holds no points", path);
        for (size_t i = 0; i < ends.count; i++) {
            if (seen == 0 || fmpq_cmp(&x[i], &ends.low[i]) < 0)
                fmpq_set(&ends.low[i], &x[i]);
            if (seen == 0 || fmpq_cmp(&x[i], &ends.high[i]) > 0)
                fmpq_set(&ends.high[i], &x[i]);
        }
    }
    return false;
}

const char *domain_option_file(const Job *job) {
    return job->domain && job->domain[strspn(job->domain, " \t\n")] != '[' ? job->domain : NULL;
}

static bool read_ends(Job *job, GivenEnds ends) {
    g_autoptr(GError) error = NULL;
    if (!domain_option_file(job)) {
        const Constant *list = elaborate_constant(job->elaborator, job->domain, NULL);
        if (!list)
            diagnostics_note(job->diagnostics, NO_SPAN, "this is in the domain that was given");
        return list && (read_intervals(list, ends, &error) || job_fail(job, error));
    }
    outputs_protect(job->outputs, job->domain);
    if (enclose_points(job->domain, job->header, ends, &error))
        return true;
    if (!g_file_test(job->domain, G_FILE_TEST_EXISTS))
        g_prefix_error(&error,
                       "the domain is read as a file of points, since it starts with no '[': ");
    return job_fail(job, error);
}

const Graph *domain_option_apply(Job *job, const Graph *graph) {
    if (!job->domain)
        return graph;
    size_t count = graph->inputs;
    GivenEnds ends = {count, arena_rationals(job->arena, count),
                      arena_rationals(job->arena, count)};
    if (!read_ends(job, ends))
        return NULL;
    const Box *box = box_between(job->arena, count, ends.low, ends.high);
    const Label label = {.name = DOMAIN_OPTION_LABEL, .domain = box};
    return graph_label(job->graphs, graph, arena_copy(job->arena, &label, 1, sizeof label));
}
