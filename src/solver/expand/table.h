/* The ways to expand a search space. */
#ifndef BJD_EXPANSION_TABLE_H
#define BJD_EXPANSION_TABLE_H

#include "solver/plan.h"

/* What -bjd_inner offers after "auto", in the order of BJDInner. */
#define BJD_EXPANSIONS(ENTRY)                                                                      \
  ENTRY("minres", BJDMinres)                                                                       \
  ENTRY("gmres", BJDGmres)                                                                         \
  ENTRY("chebyshev", BJDChebyshev)                                                                 \
  ENTRY("davidson", BJDDavidson)

#define BJD_DECLARE_EXPANSION(word, name) extern const BJDExpansion name;
BJD_EXPANSIONS(BJD_DECLARE_EXPANSION)
/* What Davidson steps, or polynomials of degree 1, come to on a complex spectrum. */
extern const BJDExpansion BJDArnoldi;
/* The same steps on a power of A, and on the exact inverse of a non-Hermitian problem. */
extern const BJDExpansion BJDPowerArnoldi, BJDInverseArnoldi;
/* What they come to with that of a Hermitian problem. */
extern const BJDExpansion BJDLanczos;
/* And with few products of a matrix-free one: alone, and with its diagonal. */
extern const BJDExpansion BJDPlainLanczos, BJDOlsen;
/* Lanczos steps on a Chebyshev polynomial, and then its corrections. */
extern const BJDExpansion BJDChebyshevLanczos;
/* Lanczos steps on a polynomial in place of the inverse. */
extern const BJDExpansion BJDFiltered;

/* NULL for BJD_INNER_AUTO. */
static inline const BJDExpansion *BJDExpansionOf(BJDInner inner)
{
#define BJD_POINT_TO_EXPANSION(word, name) , &(name)
  return (const BJDExpansion *[]){NULL BJD_EXPANSIONS(BJD_POINT_TO_EXPANSION)}[inner];
}

#endif
