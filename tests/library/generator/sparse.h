/* What the sparse families are built from. B gets no entries unless the problem has a mass. */
#ifndef SPARSE_H
#define SPARSE_H

#include "generator.h"

/* sparse.c */
PetscErrorCode Reserve(Problem *problem, PetscInt rows); /* at most so many will follow */
void AddValue(Problem *problem, Complex value, double condition, double size);
PetscErrorCode AddEntry(Problem *problem, PetscInt row, PetscInt column, PetscScalar a,
                        PetscScalar b);
/* An entry and its mirror image. */
PetscErrorCode AddLink(Problem *problem, PetscInt i, PetscInt j, PetscScalar a, PetscScalar b);
/* Multiples of (e_i - e_j)(e_i - e_j)^T. */
PetscErrorCode AddSpring(Problem *problem, PetscInt i, PetscInt j, double a, double b);
void MergeEntries(Problem *problem); /* one for each place, by columns */
PetscErrorCode MirrorLowerTriangle(Problem *problem);

/* A layer is a matrix L with two entries in each column. */
typedef struct {
  PetscInt rows[2];
  PetscScalar values[2];
} LayerColumn;

PetscErrorCode CreateIdentityLayer(const Problem *problem, LayerColumn **layer);
void SetRotation(LayerColumn layer[], PetscInt i, PetscInt j, double angle, PetscScalar phase);
/* (A, B) <- (L A L^H, L B L^H); frees the layer. */
PetscErrorCode ApplyLayer(Problem *problem, LayerColumn **layer);
/* A unitary similarity that keeps a band narrow, and so a factorization cheap. */
PetscErrorCode RotateNeighbours(Problem *problem);
/* Perhaps a permutation, and in a complex build powers of i: both are exact. */
PetscErrorCode Renumber(Problem *problem);

/* lattice.c: the Kronecker sum of stencils (-back, back + forth, -forth). */
typedef struct {
  PetscInt axes, points[3];
  double back[3], forth[3];
  PetscBool reflecting; /* the rows sum to 0; else the boundary absorbs */
} Lattice;

/* A Laplacian of about n rows, which reserves room for twice as many. */
PetscErrorCode DrawLattice(Problem *problem, PetscInt n, Lattice *lattice);
double LatticeNorm(const Lattice *lattice);
PetscErrorCode AddLattice(Problem *problem, const Lattice *lattice);
/* Turns a Laplacian K into the pencil (scale K, I - K / (1.5 |K|)), like linear elements. */
PetscErrorCode AddLatticePencil(Problem *problem, const Lattice *lattice, double scale);

/* The families, of about n rows. Each sets `questions` to those that suit it. */
#define ASK(which) (1u << (which))
#define ASK_ENDS (ASK(BJD_SMALLEST_REAL) | ASK(BJD_LARGEST_REAL) | ASK(BJD_LARGEST_MAGNITUDE))
#define ASK_LOW (ASK(BJD_SMALLEST_REAL) | ASK(BJD_SMALLEST_MAGNITUDE))
#define ASK_ANY (ASK_ENDS | ASK(BJD_SMALLEST_MAGNITUDE) | ASK(BJD_TARGET_MAGNITUDE))

/* general_families.c */
PetscErrorCode DrawOutliers(Problem *problem, PetscInt n);
PetscErrorCode DrawScaled(Problem *problem, PetscInt n);
PetscErrorCode DrawDamped(Problem *problem, PetscInt n);
PetscErrorCode DrawSimilar(Problem *problem, PetscInt n);
PetscErrorCode DrawReducible(Problem *problem, PetscInt n);
PetscErrorCode DrawCircle(Problem *problem, PetscInt n);

/* hermitian_families.c */
PetscErrorCode DrawLarge(Problem *problem, PetscInt n);
PetscErrorCode DrawTies(Problem *problem, PetscInt n);
PetscErrorCode DrawPenalties(Problem *problem, PetscInt n);
PetscErrorCode DrawTinyMasses(Problem *problem, PetscInt n);
PetscErrorCode DrawCommonNull(Problem *problem, PetscInt n);
PetscErrorCode DrawEmptyRows(Problem *problem, PetscInt n);
PetscErrorCode DrawFlatBand(Problem *problem, PetscInt n);
PetscErrorCode DrawSolids(Problem *problem, PetscInt n);

/* catalog.c: the pencil of a seed beyond the dense family's. */
PetscErrorCode DrawSparse(Problem *problem);

#endif
