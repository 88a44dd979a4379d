// The walk that writes a formula out. For print.c only.
#pragma once

#include "symbolic/algebra.h"

// Brief is text with long numbers rounded.
typedef enum { NOTATION_TEXT, NOTATION_BRIEF, NOTATION_LATEX } Notation;

typedef enum {
    LEVEL_ANY,
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_COMPARISON,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_POWER,
    LEVEL_ATOM,
} Level;

enum { BRIEF_BYTES = 160, BRIEF_NUMBER_BITS = 200, MAX_LETS = 3, LET_MIN_SAVING = 30 };

typedef struct {
    Algebra *algebra;
    Notation notation;
    GString *out;
    size_t limit;
    const Variables *free;
    char index_names[FORMULA_MAX_BINDERS][16];
    const Formula *named[MAX_LETS]; // parts that are printed as their name
    char let_names[MAX_LETS][16];
    GPtrArray *roundings; // unless NULL, gets each floor and ceil that is printed
} Printer;

// In parentheses if it binds more loosely than `level`.
void printer_write(Printer *printer, const Formula *x, Level level);
// Fills `slot` with a name that means nothing else in the formula, one of `letters` if it can.
void printer_choose_name(Printer *printer, char *slot, const char *letters);
