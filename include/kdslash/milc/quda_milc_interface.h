/* What MILC calls when it is built for QUDA's CG and links, as libkdslash_milc provides it. docs/other-codes.md says
   which of MILC's options that serves.

   A `precision` is that of MILC's arrays: 1 for floats, 2 for doubles. They hold a rank's even sites and then its odd
   ones, and links are [site][mu] with every phase and twist in them. All calls but those for memory are collective.
   They return no status, so bad input ends the job with a message. */
#ifndef KDSLASH_MILC_INTERFACE_H
#define KDSLASH_MILC_INTERFACE_H

#include <stddef.h>

#include "quda.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct {
  const int* latsize;  /* x, y, z, t */
  const int* machsize; /* the ranks along each */
  int device;          /* not read: a rank takes a GPU by its number on the node */
} QudaLayout_t;

typedef struct {
  QudaVerbosity verbosity;
  QudaLayout_t layout;
} QudaInitArgs_t;

/* `comm` points to an MPI_Comm, or is NULL in a MILC without MPI. This call comes before qudaInit. */
void qudaSetMPICommHandle(void* comm);
void qudaInit(QudaInitArgs_t arguments);
void qudaFinalize(void);

/* Aligned host memory. It is not pinned: a solve copies little, and links only when they are new. */
void* qudaAllocatePinned(size_t bytes);
void qudaFreePinned(void* memory);

typedef struct {
  int max_iter;
  QudaParity evenodd;
  /* The rest is not read. The library chooses its own precisions, and takes the links as they are. */
  int mixed_precision;
  double naik_epsilon;
  double tadpole;
} QudaInvertArgs_t;

/* In these three, `iterations` comes in as -1 if the links are new. Otherwise a few of them are looked at,
   to see whether MILC has changed their twist or their origin. */

/* Sets one parity of `out` to the staggered hop D of `in`. */
void qudaDslash(int precision, int inner_precision, QudaInvertArgs_t arguments, const void* fat, const void* lengthy,
                void* in, void* out, int* iterations);

/* Solves (4 mass^2 - D^2) x = b on one parity, from the guess in x. A target of zero is none. The heavy-quark residual
   is the root of the mean over sites of |r|^2 / |x|^2. After a failure, `residual` is not below its target. */
void qudaInvert(int precision, int inner_precision, double mass, QudaInvertArgs_t arguments, double target,
                double heavy_quark_target, const void* fat, const void* lengthy, void* b, void* x, double* residual,
                double* heavy_quark_residual, int* iterations);

/* The same from zero, with each shift in place of 4 mass^2. A shift without a target gets the least of the others. One
   that fails gets a heavy-quark target and a residual above that, which is the one sign of failure that MILC reads. */
void qudaMultishiftInvert(int precision, int inner_precision, int count, const double* shifts,
                          QudaInvertArgs_t arguments, const double* targets, double* heavy_quark_targets,
                          const void* fat, const void* lengthy, void* b, void** x, double* residuals,
                          double* heavy_quark_residuals, int* iterations);

typedef struct {
  int su3_source; /* not read */
} QudaFatLinkArgs_t;

/* The weights are those of the link, the long link, the staples of 3, 5 and 7 links, and the Lepage path. An output
   that is NULL is left out. */
void qudaLoadKSLink(int precision, QudaFatLinkArgs_t arguments, const double weights[6], void* thin, void* fat,
                    void* lengthy);
/* `unitary` gets the projection of the fat links onto U(3). */
void qudaLoadUnitarizedLink(int precision, QudaFatLinkArgs_t arguments, const double weights[6], void* thin, void* fat,
                            void* unitary);

/* MILC's array of sites, each a structure of `size` bytes with its links and momenta at these offsets. */
typedef struct {
  void* site;
  void* link; /* not read, and neither is `mom` */
  size_t link_offset;
  void* mom;
  size_t mom_offset;
  size_t size;
} QudaMILCSiteArg_t;

/* `phases_in` says whether the links hold the staggered phases and the antiperiodic sign. The results are without. */

/* The mean of Re tr / 3 over all planes, the spatial ones and the temporal ones. */
void qudaPlaquettePhased(int precision, double plaquettes[3], QudaMILCSiteArg_t* sites, int phases_in);
/* The real and imaginary parts of the mean trace of the loops along t. `axis` must be 3. */
void qudaPolyakovLoopPhased(int precision, double loop[2], int axis, QudaMILCSiteArg_t* sites, int phases_in);
/* The sum over links of tr P^2 / 2 - 4. */
double qudaMomAction(int precision, QudaMILCSiteArg_t* sites);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
