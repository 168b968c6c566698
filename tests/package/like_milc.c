/* Calls the library as MILC does, on 4x4x4x8 with periodic time, split along t. Each line that it prints is a name and
   its numbers. The one argument is a file of all links, as complex doubles in natural order. */
#include <complex.h>
#include <math.h>
#include <mpi.h>
#include <quda.h>
#include <quda_milc_interface.h>
#include <stdio.h>
#include <string.h>

#if PRECISION == 1
typedef float Real;
typedef float complex Number;
#else
typedef double Real;
typedef double complex Number;
#endif

enum { space = 64, slices = 8, most = space * slices };

typedef struct {
  int t;
  int padding[3]; /* as MILC aligns its links */
  Number links[4][9];
  Real momenta[4][10];
} Site;

typedef Number Links[most][4][9];
typedef Number Vector[most][3];

static Site* lattice;
static int sites, rank;
static Links thin, unitary, fat, lengthy;
static int notice = -1; /* that the links are new */

static double total(double own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return own;
}

static void show(const char* name, int count, const double* values) {
  if (rank != 0) return;
  printf("%s", name);
  for (int i = 0; i < count; ++i) printf(" %.17g", values[i]);
  printf("\n");
}

/* The sites get the antiperiodic sign besides the staggered phases, and `thin` only those. */
static void read_links(const char* path) {
  static double complex all[most][4][9];
  FILE* file = fopen(path, "rb");
  if (!file || fread(all, sizeof all, 1, file) != 1) MPI_Abort(MPI_COMM_WORLD, 1);
  fclose(file);
  for (int n = 0; n < sites; ++n) {
    const int x = n % 4, y = n / 4 % 4, z = n / 16 % 4, t = (rank * sites + n) / space;
    const int i = (n + (x + y + z + t) % 2 * sites) / 2, flips[4] = {t, t + x, t + x + y, 0};
    lattice[i].t = t;
    for (int k = 0; k < 36; ++k) {
      thin[i][k / 9][k % 9] = (flips[k / 9] % 2 ? -1 : 1) * all[rank * sites + n][k / 9][k % 9];
      lattice[i].links[k / 9][k % 9] = (k / 9 == 3 && t == slices - 1 ? -1 : 1) * thin[i][k / 9][k % 9];
    }
    for (int k = 0; k < 40; ++k) lattice[i].momenta[k / 10][k % 10] = 1;
  }
}

static void build_links(void) {
  const double first[6] = {1.0 / 8, 0, -1.0 / 16, 1.0 / 64, -1.0 / 384, 0};
  const double second[6] = {1, -1.0 / 24, -1.0 / 16, 1.0 / 64, -1.0 / 384, -1.0 / 8};
  const QudaFatLinkArgs_t arguments = {0};
  qudaLoadUnitarizedLink(PRECISION, arguments, first, thin, NULL, unitary);
  qudaLoadKSLink(PRECISION, arguments, second, unitary, fat, lengthy);
}

static QudaInvertArgs_t on(QudaParity parity, int limit) {
  const QudaInvertArgs_t arguments = {.max_iter = limit, .evenodd = parity};
  return arguments;
}

static void hop(Vector out, Vector in, QudaParity parity) {
  qudaDslash(PRECISION, PRECISION, on(parity, 0), fat, lengthy, in, out, &notice);
  notice = 0;
}

static void add_squares(double* sums, Vector v, int first, int end, double factor) {
  for (int i = first; i < end; ++i) {
    for (int c = 0; c < 3; ++c) sums[lattice[i].t] += pow(factor * cabs(v[i][c]), 2);
  }
}

/* (2 m + D)^-1 b is 2 m x on the even sites and -D x on the odd ones, where x solves the even system. One pion takes
   the odd part from that, and the other from a solve on the odd sites. */
static void pions(void) {
  static Vector b, x, heavier, odd_source, odd;
  const double mass = 0.05, shifts[2] = {4 * mass * mass, 1}, targets[2] = {1e-11, 0};
  double pion[slices] = {0}, of_shifts[slices] = {0}, none[2] = {0, 0}, residuals[2], ratios[2];
  void* solutions[2] = {x, heavier};
  for (int colour = 0; colour < 3; ++colour) {
    int iterations = colour == 0 ? -1 : 0;
    memset(b, 0, sizeof b);
    memset(x, 0, sizeof x);
    memset(odd, 0, sizeof odd);
    b[0][colour] = rank == 0;
    qudaInvert(PRECISION, 2, mass, on(QUDA_EVEN_PARITY, 5000), 1e-11, 0, fat, lengthy, b, x, residuals, ratios,
               &iterations);
    hop(odd_source, b, QUDA_ODD_PARITY);
    qudaInvert(PRECISION, 2, mass, on(QUDA_ODD_PARITY, 5000), 1e-11, 0, fat, lengthy, odd_source, odd, residuals,
               ratios, &iterations);
    add_squares(pion, x, 0, sites / 2, 2 * mass);
    add_squares(pion, odd, sites / 2, sites, 1);

    qudaMultishiftInvert(PRECISION, 2, 2, shifts, on(QUDA_EVEN_PARITY, 5000), targets, none, fat, lengthy, b, solutions,
                         residuals, ratios, &iterations);
    hop(odd, x, QUDA_ODD_PARITY);
    add_squares(of_shifts, x, 0, sites / 2, 2 * mass);
    add_squares(of_shifts, odd, sites / 2, sites, 1);
  }
  for (int t = 0; t < slices; ++t) {
    pion[t] = total(pion[t]);
    of_shifts[t] = total(of_shifts[t]);
  }
  show("pion", slices, pion);
  show("pion_of_shifts", slices, of_shifts);
}

/* The heavy-quark residual by its definition, without and with a target. */
static void heavy_quark(void) {
  static Vector b, x, d, dd;
  const double mass = 4;
  double found[2], residual, ratio;
  b[0][0] = rank == 0;
  for (int pass = 0; pass < 2; ++pass) {
    int iterations = 0;
    double sum = 0;
    qudaInvert(PRECISION, 2, mass, on(QUDA_EVEN_PARITY, 5000), 1e-6, pass * 1e-5, fat, lengthy, b, x, &residual, &ratio,
               &iterations);
    hop(d, x, QUDA_ODD_PARITY);
    hop(dd, d, QUDA_EVEN_PARITY);
    for (int i = 0; i < sites / 2; ++i) {
      double r2 = 0, x2 = 0;
      for (int c = 0; c < 3; ++c) {
        r2 += pow(cabs(b[i][c] - 4 * mass * mass * x[i][c] + dd[i][c]), 2);
        x2 += pow(cabs(x[i][c]), 2);
      }
      sum += x2 > 0 ? r2 / x2 : 1;
    }
    found[pass] = sqrt(total(sum) / (most / 2));
  }
  show("heavy_quark", 2, found);
}

/* Whether MILC's own tests see a failure: of one solve, of a light shift, and of a heavy one. */
static void failures(void) {
  static Vector b, x, heavier;
  const double shifts[2] = {0.01, 1000}, targets[2] = {1e-6, 1e-6};
  double seen[3], residuals[2], ratios[2], ratio_targets[2] = {0, 0};
  void* solutions[2] = {x, heavier};
  int iterations = 0;
  b[0][0] = rank == 0;
  qudaInvert(PRECISION, 2, 0.05, on(QUDA_EVEN_PARITY, 8), 1e-6, 0, fat, lengthy, b, x, residuals, ratios, &iterations);
  seen[0] = !(residuals[0] < 1e-6);
  qudaMultishiftInvert(PRECISION, 2, 2, shifts, on(QUDA_EVEN_PARITY, 8), targets, ratio_targets, fat, lengthy, b,
                       solutions, residuals, ratios, &iterations);
  for (int j = 0; j < 2; ++j) seen[1 + j] = ratio_targets[j] != 0 && !(ratios[j] <= 0);
  show("failures_seen", 3, seen);
}

/* The hop from the origin to its backward neighbour in x, which has the last x link of a row, as those links change. */
static void changes(void) {
  static Vector b, before, after;
  const Number factors[3] = {I, 2, 1};
  double ratios[6];
  b[0][0] = rank == 0;
  hop(before, b, QUDA_ODD_PARITY);
  for (int pass = 0; pass < 3; ++pass) {
    for (int n = 3; n < sites; n += 4) {
      const int i = (n + (n % 4 + n / 4 % 4 + n / 16 % 4 + n / space) % 2 * sites) / 2;
      for (int k = 0; k < 9; ++k) fat[i][0][k] *= factors[pass];
    }
    notice = pass == 2 ? -1 : 0;
    hop(after, b, QUDA_ODD_PARITY);
    const int neighbour = (3 + sites) / 2;
    const Number ratio = (after[neighbour][0] - before[neighbour][0]) / fat[neighbour][0][0];
    ratios[2 * pass] = creal(ratio);
    ratios[2 * pass + 1] = cimag(ratio);
  }
  show("changes", 6, ratios);
}

static void observables(void) {
  QudaMILCSiteArg_t array = {.site = lattice,
                             .link_offset = offsetof(Site, links),
                             .mom_offset = offsetof(Site, momenta),
                             .size = sizeof(Site)};
  double values[3];
  qudaPlaquettePhased(PRECISION, values, &array, 1);
  show("plaquette", 3, values);
  qudaPolyakovLoopPhased(PRECISION, values, 3, &array, 1);
  show("polyakov_loop", 2, values);
  values[0] = qudaMomAction(PRECISION, &array);
  show("momentum_action", 1, values);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm comm = MPI_COMM_WORLD;
  int extents[4] = {4, 4, 4, slices}, grid[4] = {1, 1, 1, 1};
  MPI_Comm_size(comm, &grid[3]);
  MPI_Comm_rank(comm, &rank);
  sites = most / grid[3];
  const QudaInitArgs_t start = {QUDA_SUMMARIZE, {extents, grid, 0}};
  qudaSetMPICommHandle(&comm);
  qudaInit(start);
  lattice = qudaAllocatePinned(sites * sizeof(Site));
  read_links(argv[1]);
  build_links();
  pions();
  heavy_quark();
  failures();
  changes();
  observables();
  qudaFinalize();
  qudaFreePinned(lattice);
  return MPI_Finalize();
}
