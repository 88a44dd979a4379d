// The cost report as JSON.
#include <math.h>

#include "report/cost_report.h"
#include "report/cost_sheet.h"
#include "symbolic/print.h"

static json_t *text_or_null(const char *text) {
    return text ? json_string(text) : json_null();
}

static json_t *formula_or_null(const CostSheet *sheet, const Formula *formula) {
    return text_or_null(formula ? formula_text(terms_algebra(sheet->terms), formula) : NULL);
}

json_t *json_of_rational(const fmpq *value, mpfr_rnd_t direction) {
    if (!value || isinf(rational_to_float(value, FLOAT_F64, MPFR_RNDN)))
        return json_null();
    if (fmpz_is_one(fmpq_denref(value)) && fmpz_fits_si(fmpq_numref(value)))
        return json_integer(fmpz_get_si(fmpq_numref(value)));
    double rounded = rational_to_float(value, FLOAT_F64, direction);
    return isfinite(rounded) ? json_real(rounded) : json_null();
}

static json_t *json_of_row(const CostSheet *sheet, const CostRow *row) {
    bool exact = row->formula.value ? row->formula.exact : row->number.value && row->number.exact;
    json_t *object = json_pack(
        "{s:s, s:o, s:o}", "relation", exact ? "=" : "<=", "formula",
        formula_or_null(sheet, row->formula.value), "value",
        json_of_rational(cost_row_value(sheet, row), row->number.exact ? MPFR_RNDN : MPFR_RNDU));
    if (row->growth)
        json_object_set_new(object, "growth", formula_or_null(sheet, row->growth));
    if (!row->formula.value && row->obstacle)
        json_object_set_new(object, "note", json_string(row->obstacle));
    return object;
}

static json_t *json_of_layers(const CostSheet *sheet) {
    const Family *family = sheet->family;
    const GArray *runs =
        sheet->rows[MEASURE_NEURONS].formula.value && !family->solved
            ? term_layer_runs(sheet->terms, family->term, family->assumptions, COST_MAX_RUNS)
            : NULL;
    if (!runs)
        return json_null();
    json_t *layers = json_array();
    for (guint i = 0; i < runs->len; i++) {
        LayerRun run = g_array_index(runs, LayerRun, i);
        json_array_append_new(layers, json_pack("[o, o]", formula_or_null(sheet, run.width),
                                                formula_or_null(sheet, run.count)));
    }
    return layers;
}

static json_t *json_of_sheet(const CostSheet *sheet) {
    const Family *family = sheet->family;
    json_t *object =
        json_pack("{s:o, s:o}", "name", text_or_null(sheet->name), "layers", json_of_layers(sheet));
    for (size_t i = 0; i < COST_ERROR; i++)
        json_object_set_new(object, sheet->rows[i].name, json_of_row(sheet, &sheet->rows[i]));
    const CostRow *row = &sheet->rows[COST_ERROR];
    const Family *claimed =
        row->formula.value || !family->at_defaults ? family : family->at_defaults;
    json_t *error = claimed->claim.within ? json_of_row(sheet, row) : json_null();
    if (claimed->claim.within) {
        json_object_set_new(error, "target", text_or_null(claimed->claim.target));
        json_object_set_new(error, "domain", text_or_null(claimed->claim.domain));
        json_object_set_new(error, "assumes", text_or_null(claimed->claim.assumes));
        json_object_set_new(error, "standing", json_string(standing_name(claimed->claim.standing)));
        json_object_set_new(error, "verdict",
                            json_string(standing_verdict(claimed->claim.standing)));
    }
    json_object_set_new(object, row->name, error);
    return object;
}

void cost_write_json(GString *out, const CostSheet *sheets, size_t count) {
    json_t *all = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(all, json_of_sheet(&sheets[i]));
    char *text = json_dumps(all, JSON_INDENT(2));
    g_string_append_printf(out, "%s\n", text);
    free(text);
    json_decref(all);
}
