/* Solves for twisted-mass fermions from C, with all data in tmLQCD's conventions:
   - ranks on a Cartesian communicator of t, x, y, z;
   - even sites before odd ones, and an array of links for each direction;
   - antiperiodic time as a phase on every t link;
   - its chiral basis of the gamma matrices.

   Build it with `cc twisted_mass.c $(pkg-config --cflags --libs kdslash) -lm`, and run it as `twisted_mass FILE L T`.
   It prints the solution from a point source, at the site (1, 1, 1, T - 1). */
#include <complex.h>
#include <kdslash/kdslash.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const double kappa = 0.1, mu = 0.2;

static void check(kds_status status) {
  if (status == KDS_OK) return;
  fprintf(stderr, "%s\n", kds_message());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static kds_lattice* make_lattice(MPI_Comm* cartesian, int space, int time) {
  int ranks = 0, rank = 0, along[4] = {0, 0, 0, 0}, periodic[4] = {1, 1, 1, 1}, at[4];
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Dims_create(ranks, 4, along);
  MPI_Cart_create(MPI_COMM_WORLD, 4, along, periodic, 0, cartesian);
  MPI_Comm_rank(*cartesian, &rank);
  MPI_Cart_coords(*cartesian, rank, 4, at);

  /* kdslash names the axes x, y, z, t. */
  const int extents[4] = {space, space, space, time};
  const int grid[4] = {along[1], along[2], along[3], along[0]}, place[4] = {at[1], at[2], at[3], at[0]};
  kds_lattice* lattice = NULL;
  check(kds_lattice_create(&lattice, *cartesian, extents, grid, place, NULL));
  return lattice;
}

static kds_array make_array(size_t numbers) {
  const kds_array array = {.data = calloc(numbers, sizeof(double complex)),
                           .bytes = numbers * sizeof(double complex),
                           .sites = KDS_EVEN_ODD,
                           .basis = KDS_CHIRAL};
  return array;
}

/* A real program has its links already. This one reads them, and puts the phase in as tmLQCD does. */
static kds_gauge* make_links(const kds_lattice* lattice, size_t sites, const char* path, int time) {
  kds_array links[4] = {make_array(9 * sites), make_array(9 * sites), make_array(9 * sites), make_array(9 * sites)};
  kds_gauge* gauge = NULL;
  check(kds_gauge_read(&gauge, lattice, path, NULL));
  check(kds_gauge_store(gauge, links, 4));
  kds_gauge_free(gauge);
  double complex* const along_t = links[3].data;
  for (size_t i = 0; i < 9 * sites; ++i) along_t[i] *= cexp(I * acos(-1) / time);

  const char* const as_given[] = {"stored_phases=all", NULL};
  check(kds_gauge_create(&gauge, lattice, links, 4, as_given));
  for (int axis = 0; axis < 4; ++axis) free(links[axis].data);
  return gauge;
}

/* The 12 numbers of a global site, or NULL if another rank has it. */
static double complex* spinor_at(const kds_array* field, const int local[4], const int origin[4], const int site[4]) {
  size_t natural = 0, sites = 1;
  for (int axis = 3; axis >= 0; --axis) {
    const int own = site[axis] - origin[axis];
    if (own < 0 || own >= local[axis]) return NULL;
    natural = natural * local[axis] + own;
    sites *= local[axis];
  }
  const int parity = (site[0] + site[1] + site[2] + site[3]) % 2;
  return (double complex*)field->data + 12 * ((natural + parity * sites) / 2);
}

int main(int argc, char** argv) {
  if (argc != 4) return fputs("usage: twisted_mass FILE L T\n", stderr), 2;
  const int space = atoi(argv[2]), time = atoi(argv[3]);
  MPI_Init(&argc, &argv);
  check(kds_init());
  MPI_Comm cartesian;
  kds_lattice* lattice = make_lattice(&cartesian, space, time);
  int local[4], origin[4];
  check(kds_lattice_part(lattice, local, origin));
  const size_t sites = (size_t)local[0] * local[1] * local[2] * local[3];
  kds_gauge* gauge = make_links(lattice, sites, argv[1], time);

  /* tmLQCD's gamma_5 is minus that of kdslash, so mu changes its sign. */
  char kappa_option[40], mu_option[40];
  snprintf(kappa_option, sizeof kappa_option, "kappa=%.17g", kappa);
  snprintf(mu_option, sizeof mu_option, "mu=%.17g", -mu);
  const char* const options[] = {kappa_option, mu_option, "tolerance=1e-12", NULL};
  const kds_links links = {.gauge = gauge};
  kds_solver* solver = NULL;
  check(kds_solver_create(&solver, &links, "twisted-mass", options));

  const kds_array b = make_array(12 * sites), x = make_array(12 * sites);
  const int source_site[4] = {0, 0, 0, 0}, sink_site[4] = {1, 1, 1, time - 1};
  double complex* const source = spinor_at(&b, local, origin, source_site);
  if (source) source[0] = 1;
  check(kds_solver_solve(solver, &x, &b, NULL, NULL));
  const double complex* const sink = spinor_at(&x, local, origin, sink_site);
  for (int i = 0; sink && i < 12; ++i) printf("%d %d %.15e %.15e\n", i / 3, i % 3, creal(sink[i]), cimag(sink[i]));

  free(b.data);
  free(x.data);
  kds_solver_free(solver);
  kds_gauge_free(gauge);
  kds_lattice_free(lattice);
  check(kds_finalize());
  MPI_Comm_free(&cartesian);
  return MPI_Finalize();
}
