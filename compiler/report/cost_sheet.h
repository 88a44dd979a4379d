// The contents of a cost report on one family, before they are given a format.
#pragma once

#include "elaborate/elaborate.h"
#include "term/measure.h"

enum { COST_ERROR = MEASURE_COUNT, COST_ROW_COUNT }; // the rows are the measures and the error

enum { COST_MAX_RUNS = 100000 };

typedef struct {
    const char *name;
    Estimate formula;      // its value is NULL if there is none
    const char *obstacle;  // and then why
    const Formula *growth; // of a long formula, or NULL
    Estimate number;       // with nothing free or at the defaults; its value may be NULL
} CostRow;

typedef struct {
    Terms *terms;
    const Family *family;
    const char *name;
    CostRow rows[COST_ROW_COUNT];
} CostSheet;

// A row's number as a rational, rounded up if it is irrational; NULL if it has none.
const fmpq *cost_row_value(const CostSheet *sheet, const CostRow *row);

void cost_write_text(GString *out, const CostSheet *sheet);
void cost_write_latex(GString *out, const CostSheet *sheet);
void cost_write_json(GString *out, const CostSheet *sheets, size_t count);
