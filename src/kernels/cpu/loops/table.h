/* Gathers the loops for the instruction set BJD_ISA and the type BJD_REAL. */
#include "columnwise.h"
#include "combine.h"
#include "diagonals.h"
#include "gram.h"
#include "machine.h"
#include "moves.h"
#include "product.h"
#include "triangle.h"

#define PASTE_NAME(isa, real) BJDLoops_##isa##_##real
#define TABLE_NAME(isa, real) PASTE_NAME(isa, real)

const BJDLoops TABLE_NAME(BJD_ISA, BJD_REAL) = {
    .lanes = LANES,
    .gramScalars = TILE,
    .product = Product,
    .diagonalProduct = DiagonalProduct,
    .triangle = Triangle,
    .gram = Gram,
    .foldedGram = FoldedGram,
    .combine = Combine,
    .mix = Mix,
    .dots = Dots,
    .random = Random,
    .gather = Gather,
    .transpose = Transpose,
    .stream = Stream,
    .peak = Peak,
};
