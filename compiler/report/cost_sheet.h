// The contents of a cost report on one family, before they are given a format.
#pragma once

#include "elaborate/elaborate.h"
#include "term/measure.h"

enum { COST_ERROR = MEASURE_COUNT, COST_ROW_COUNT }; // the rows are the measures and the error

enum { COST_MAX_RUNS = 100000 };

typedef struct {
    const char *name;
    Estimate formula;       // its value is NULL if there is none
    const char *obstacle;   // and then why
    const Formula *growth;  // of a long formula, or NULL
    Estimate number;        // with nothing free or at the defaults; its value may be NULL
    bool withheld;          // the formula is too long to show unasked
    const Formula *brief;   // a short bound on a withheld formula, or NULL
    const Formula *ensured; // a bound from a proved `ensures` that adds to the formula, or NULL
} CostRow;

typedef struct {
    enum { LINE_EXACT, LINE_RATE, LINE_BOUND, LINE_ENSURED } kind;
    const Formula *formula;
} CostLine;

enum { COST_MAX_LINES = 3 };

// What is shown of a row's formulas, in order. Gives their number.
size_t cost_row_lines(const CostRow *row, CostLine *lines);

typedef struct {
    Terms *terms;
    const Family *family;
    const char *name;
    CostRow rows[COST_ROW_COUNT];
    bool in_full; // long formulas are shown
} CostSheet;

// A row's number as a rational, rounded up if it is irrational; NULL if it has none.
const fmpq *cost_row_value(const CostSheet *sheet, const CostRow *row);

void cost_write_text(GString *out, const CostSheet *sheet);
void cost_write_latex(GString *out, const CostSheet *sheet);
void cost_write_json(GString *out, const CostSheet *sheets, size_t count);
