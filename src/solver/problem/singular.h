/* All that keeps the infinite eigenvalues of a singular B out of a search (Nour-Omid, Parlett,
   Ericsson and Jensen, Math. Comp. 48, 1987; Meerbergen and Spence, Math. Comp. 66, 1997). A
   B-orthonormal basis does not see the null space of B, which grows from rounding errors. */
#ifndef BJD_SINGULAR_H
#define BJD_SINGULAR_H

#include "solver/problem/problem.h"

/* Takes the infinite eigenvectors out of x, if B is singular and has an inverse. `basis` is
   orthonormal, and `inner` its image in the inner product. */
PetscErrorCode BJDSingularKeepFinite(const BJDProblem *problem, BJDBlock basis, BJDBlock inner,
                                     BJDBlock x);
/* Sets *impure if a new column is far longer than *usualNorm, which the first call sets. */
PetscErrorCode BJDSingularWatch(const BJDProblem *problem, BJDBlock added, PetscReal *usualNorm,
                                PetscBool *impure);
/* Replaces each Ritz vector by a multiple of K^-1 B x, and overwrites Ax. */
PetscErrorCode BJDSingularPurify(const BJDProblem *problem, const BJDPlan *plan,
                                 BJDProjector *projector, const BJDPair pairs[], BJDBlock x,
                                 BJDBlock Ax, BJDBlock Bx);
/* Makes the factors of side (A - shift B) at an end safe: *massless counts the pivots that no
   shift turns, or is -1 if that is not known. */
void BJDSingularGuardFactor(const BJDProblem *problem, PetscReal side, PetscInt massless,
                            const BJDFactor *factor, BJDPreconditioner *K);
/* side (A - shift B) beyond all finite values, whose negative pivots are those. */
BJDCombination BJDSingularBeyond(const BJDProblem *problem, Mat entries, PetscReal side);

#endif
