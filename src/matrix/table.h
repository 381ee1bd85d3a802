/* Text without a banner, as spreadsheets, pandas and R save it: triplets, or one column. No MPI. */
#ifndef BJD_MATRIX_TABLE_H
#define BJD_MATRIX_TABLE_H

#include "matrix/header.h"
#include "matrix/source.h"

/* The source stands at the start of this line, and is left at the first entry. */
bool TableParseHeader(Source *source, int64_t line, BareText bare, FileHeader *header,
                      Fault *fault);

/* Gives its lines the blanks and comments of Matrix Market. Where the decimal mark is a comma,
   commas and points change places. */
void TableRespell(const TableLayout *layout, char *text, size_t length);

#endif
