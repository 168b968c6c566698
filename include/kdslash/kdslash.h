/* The C99 interface. Link with `pkg-config --cflags --libs kdslash`. docs/other-codes.md has an introduction.

   Every call that takes a handle or makes one is collective over the lattice's ranks, and returns the same status on
   all of them. One thread at a time may call. A call is done with its arrays when it returns. */
#ifndef KDSLASH_KDSLASH_H
#define KDSLASH_KDSLASH_H

#include <mpi.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum {
  KDS_OK,
  KDS_ERROR,        /* bad input, or not enough memory. No handle was made or changed */
  KDS_NOT_CONVERGED /* x holds the best that was found, and is no solution */
} kds_status;

/* The cause of the last status that was not KDS_OK. It lasts until the next such one. */
const char* kds_message(void);

/* Starts MPI, unless the program has, and takes a GPU by the rank's number on its node. */
kds_status kds_init(void);
/* Ends what kds_init started, for good. It refuses while any handle is left. */
kds_status kds_finalize(void);

/* Options are those of the command line with '_' for '-', as in {"kappa=0.12", "sloppy=half", NULL}. NULL is an empty
   list. Print a real with "%.17g" to keep all its digits. */
typedef const char* const* kds_options;

/* Handles may be freed in any order, and freeing NULL does nothing. */
typedef struct kds_lattice kds_lattice;
typedef struct kds_gauge kds_gauge;
typedef struct kds_clover kds_clover;
typedef struct kds_operator kds_operator;
typedef struct kds_solver kds_solver;

/* Extents and coordinates are x, y, z, t. `grid` has the ranks along each axis, and `place` this rank's position in
   it. Without a grid one is chosen; without places the ranks fill it with x fastest. The options are `transport`,
   `overlap` and `partition`. */
kds_status kds_lattice_create(kds_lattice** made, MPI_Comm comm, const int extents[4], const int grid[4],
                              const int place[4], kds_options options);
/* This rank's extents, and the coordinates of its first site. */
kds_status kds_lattice_part(const kds_lattice* lattice, int extents[4], int origin[4]);
void kds_lattice_free(kds_lattice* lattice);

typedef enum { KDS_DOUBLE, KDS_SINGLE } kds_precision;

typedef enum {
  KDS_NATURAL,  /* x fastest, t slowest */
  KDS_EVEN_ODD, /* the even sites in that order, then the odd ones */
  KDS_EVEN,     /* the even sites alone */
  KDS_ODD
} kds_sites;

typedef enum {
  KDS_DEGRAND_ROSSI, /* Chroma's */
  KDS_CHIRAL         /* tmLQCD's */
} kds_basis;

/* A rank's complex numbers, each a real and an imaginary part. Fermions are [slice][site][spin][colour], where a slice
   is a source, a flavour or a fifth coordinate. Members that are zero have the usual meaning. */
typedef struct {
  void* data;
  size_t bytes; /* from the first site to the end of the last, which is checked */
  kds_precision precision;
  kds_sites sites;
  kds_basis basis;
  int on_device;      /* whether it lies in the GPU's memory */
  size_t site_stride; /* the bytes from one site to the next, if other data lie between them */
} kds_array;

/* From `count` arrays: 1 of [site][mu][row][column], or 4 of [site][row][column] for x, y, z and t. The options are
   `stored_phases` and `link_length`; "stored_phases=all" takes the links exactly as given. */
kds_status kds_gauge_create(kds_gauge** made, const kds_lattice* lattice, const kds_array* arrays, int count,
                            kds_options options);
/* From a file of any format. It also takes `tile`. */
kds_status kds_gauge_read(kds_gauge** made, const kds_lattice* lattice, const char* path, kds_options options);
kds_status kds_gauge_store(const kds_gauge* gauge, const kds_array* arrays, int count);
/* The mean of Re tr / 3 in the planes xy, xz, xt, yz, yt and zt, of the links as they are. */
kds_status kds_gauge_plaquettes(const kds_gauge* gauge, double planes[6]);
/* The steps of asqtad and HISQ, on the links as they are. The weights are those of the link itself, of each staple of
   3, 5 and 7 links, and of each Lepage path. A long link is `weight` times three in a row. */
kds_status kds_gauge_fatten(kds_gauge** made, const kds_gauge* gauge, const double weights[5]);
kds_status kds_gauge_lengthen(kds_gauge** made, const kds_gauge* gauge, double weight);
kds_status kds_gauge_unitarise(kds_gauge** made, const kds_gauge* gauge);
void kds_gauge_free(kds_gauge* gauge);

/* The clover term is `factor` times the array, which has 72 reals a site: see docs/other-codes.md. */
kds_status kds_clover_create(kds_clover** made, const kds_lattice* lattice, const kds_array* packed, double factor);
void kds_clover_free(kds_clover* clover);

/* What an operator is made from. Each may be freed afterwards. */
typedef struct {
  const kds_gauge* gauge;
  const kds_gauge* fat_links; /* for "improved-staggered". With both, `gauge` may be NULL */
  const kds_gauge* long_links;
  const kds_clover* clover; /* in place of the term that `csw` would build */
} kds_links;

/* `name` is "wilson", "clover", "mobius", "hisq" or another. The options are its parameters, and `precision`, `rhs`,
   `parity` and the others of an operator. */
kds_status kds_operator_create(kds_operator** made, const kds_links* links, const char* name, kds_options options);
/* Takes other links, other parameters, or both. Either may be NULL. */
kds_status kds_operator_update(kds_operator* dirac, const kds_links* links, kds_options parameters);
/* out = form in, or with `dagger` its adjoint, on the sites that `out` holds. `form` is "hop", "full", "schur" or
   another. */
kds_status kds_operator_apply(kds_operator* dirac, const kds_array* out, const kds_array* in, const char* form,
                              int dagger);
void kds_operator_free(kds_operator* dirac);

/* What one call solves. If all is zero, that is M x = b with the solver's limits. */
typedef struct {
  int schur;                /* S x = b, on the sites of the solver's `parity` */
  int dagger;               /* the adjoint of either */
  int from_guess;           /* whether each x holds one */
  int shift_count;          /* (S^dagger S + shift) x = b on those sites for each shift; S + shift if staggered */
  const double* shifts;     /* `shift_count` of them */
  const double* tolerances; /* one for each solution, or NULL */
  int max_iterations;
  double* residuals; /* if not NULL, gets the true residual of each source of each solution */
} kds_task;

typedef struct {
  int iterations;  /* the most that any source or shift took */
  double residual; /* true and relative; the worst */
  double seconds;
  double setup_seconds; /* that the solver has spent on modes or multigrid so far */
} kds_result;

/* It takes the options of an operator, and `tolerance`, `solver`, `sloppy`, `deflate`, `setup` and the others of a
   solver. `form` and `shifts` say which task it should prepare for; it serves any other too. */
kds_status kds_solver_create(kds_solver** made, const kds_links* links, const char* name, kds_options options);
kds_status kds_solver_update(kds_solver* solver, const kds_links* links, kds_options parameters);
/* x has an array for each shift, or one without any. `task` and `result` may be NULL. */
kds_status kds_solver_solve(kds_solver* solver, const kds_array* x, const kds_array* b, const kds_task* task,
                            kds_result* result);
/* Writes its modes or its multigrid set-up, for the option `setup`. */
kds_status kds_solver_save_setup(const kds_solver* solver, const char* path);
void kds_solver_free(kds_solver* solver);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
