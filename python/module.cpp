// kdslash._core: the library's handles for Python. The package around it adds arrays of each kind, and the docs.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <numeric>

#include "core/misuse.hpp"
#include "core/system.hpp"
#include "fields/range.hpp"
#include "gauge/stored_signs.hpp"
#include "io/file_name.hpp"
#include "kdslash/kdslash.hpp"
#include "lattice/grid.hpp"
#include "operators/actions/keywords.hpp"
#include "operators/cost.hpp"
#include "ranks.hpp"
#include "solvers.hpp"

namespace kdslash::python {
namespace {

using Readable = nb::ndarray<nb::ro>;
using Writable = nb::ndarray<>;
using Path = std::filesystem::path;

// It ends after the interpreter has destroyed all objects that it ever will, and before mpi4py ends MPI.
void start_runtime() {
  static Runtime* runtime = nullptr;
  if (runtime != nullptr) return;
  int count = 0;
  runtime = new Runtime(count, nullptr);
  Py_AtExit([] {
    set_warning_handler(nullptr);
    delete runtime;
  });
}

MPI_Comm communicator(std::optional<MPI_Fint> handle) {
  start_runtime();
  require_mpi(MPI_COMM_WORLD, "kdslash");
  MPI_Comm comm = handle ? MPI_Comm_f2c(*handle) : MPI_COMM_WORLD;
  require_mpi(comm, "a gauge field");
  return comm;
}

nb::str text_of(std::string_view bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace"));
}

// An array's `ordering` and `basis`, in an array that has nothing else.
UserArray layout_of(Keywords& options) {
  UserArray layout;
  options.take(Parameters{{"ordering", layout.ordering, ""}, {"basis", layout.basis, ""}});
  return layout;
}

UserArray layout_of(const Texts& texts) {
  Keywords options(texts);
  const UserArray layout = layout_of(options);
  options.finish();
  return layout;
}

template <class Number = std::complex<double>, class Narrow = std::complex<float>, class Array>
UserArray described(const Array& array, const UserArray& layout) {
  const bool single = array.dtype() == nb::dtype<Narrow>();
  if (!single && array.dtype() != nb::dtype<Number>())
    throw Error(std::is_same_v<Number, double> ? "the array must be float32 or float64"
                                               : "the array must be complex64 or complex128");
  const int type = array.device_type();
  const bool on_host =
      type == nb::device::cpu::value || type == nb::device::cuda_host::value || type == nb::device::rocm_host::value;
  // Managed memory serves any GPU.
  const bool reached =
      type == nb::device::cuda_managed::value ? device_number() >= 0 : array.device_id() == device_number();
  if (!on_host && !reached)
    throw Error(concat("the array is on GPU ", array.device_id(), ", but this rank runs on ",
                       device_number() < 0 ? "the CPU" : concat("GPU ", device_number())));
  return {.data = const_cast<void*>(static_cast<const void*>(array.data())),
          .precision = single ? Precision::Single : Precision::Double,
          .extents = {array.shape_ptr(), array.shape_ptr() + array.ndim()},
          .strides = {array.stride_ptr(), array.stride_ptr() + array.ndim()},
          .ordering = layout.ordering,
          .on_host = on_host,
          .basis = layout.basis};
}

// Python gives the cause in place of what is no array. What one rank refuses is refused on all.
Readable agreed_array(MPI_Comm comm, nb::handle given) {
  Readable array;
  agree(comm, "", [&] {
    if (nb::isinstance<nb::str>(given)) throw Error(nb::cast<std::string>(given));
    if (!nb::try_cast(given, array)) throw Error("expected an array of complex numbers");
  });
  return array;
}

// Python may reuse the array's memory as soon as this returns.
void load(FermionField& field, const Readable& array, const UserArray& layout) {
  agree(field.lattice().comm(), "", [&] { copy_in(field, described(array, layout)); });
  fence();
}

template <class Field>
void store(const Field& field, const Writable& array, const Texts& layout) {
  copy_out(described(array, layout_of(layout)), field);
  fence();
}

// An array on the host is judged as a file is, in double. One on a GPU is spared that pass.
void load_fermions(FermionField& field, nb::handle given, const Texts& texts) {
  const UserArray layout = layout_of(texts);
  const Readable array = agreed_array(field.lattice().comm(), given);
  const bool on_host = array.device_type() == nb::device::cpu::value;
  if (all_reduce(field.lattice().comm(), on_host ? 1 : 0, MPI_MAX) == 0) return load(field, array, layout);
  const bool wide = field.precision() == Precision::Double;
  FermionField exact = wide ? field : FermionField(field.lattice(), field.shape(), Precision::Double);
  load(exact, array, layout);
  const double largest = largest_real(exact);
  if (!std::isfinite(largest)) throw Error("the array has a value that is not finite");
  require_in_range(largest, field.precision(), "the array");
  if (!wide) copy(field, exact);
}

std::vector<int> shape_of(const Lattice& lattice, FieldShape site, SiteOrdering ordering = SiteOrdering::Natural) {
  const auto [x, y, z, t] = lattice.local();
  std::vector<int> shape = ordering == SiteOrdering::Natural ? std::vector{t, z, y, x} : std::vector{t * z * y * x};
  if (site.slices > 1) shape.insert(shape.begin(), site.slices);
  if (site.spins > 1) shape.push_back(4);
  shape.push_back(3);
  return shape;
}

// `local` is what an array says of the extents, and `global` what a file does.
Lattice lattice_for(MPI_Comm comm, Keywords& options, std::optional<Extents> global, std::optional<Extents> local) {
  auto placed = options.take<LatticeOptions>();
  options.take("cartesian_axes", [&](const std::string& text) {
    std::array<int, 4> axes = {-1, -1, -1, -1};
    if (text.size() > axes.size()) throw Error("expected a letter of xyzt for each dimension");
    for (std::size_t d = 0; d < text.size(); ++d) axes.at(d) = parse_name(text.substr(d, 1), {"x", "y", "z", "t"});
    if (placed.grid) throw Error("the communicator gives the grid; leave grid out");
    placed = placed_as(comm, axes, placed);
  });
  options.take(Parameters{{"lattice", global, "", 1, max_extent}, {"local-lattice", local, "", 1, max_extent}});
  options.finish();
  if (local) require_same(comm, {"the local extents " + to_string(*local)});
  if (global && local && volume(*local) > 0)
    placed.grid = implied_grid(*global, "the lattice", *local, placed.grid, ranks_in(comm));
  if (global) return {comm, *global, placed};
  if (!local) throw Error("these links do not tell their extents; give lattice=(x, y, z, t)");
  placed.grid = choose_grid_for_local(*local, ranks_in(comm), placed.grid);
  std::ranges::transform(*local, *placed.grid, local->begin(), std::multiplies());
  return {comm, *local, placed};
}

GaugeField gauge_of_file(const Path& path, const Texts& texts, std::optional<MPI_Fint> handle) {
  MPI_Comm comm = communicator(handle);
  Keywords options(texts);
  const ReadOptions reading = options.read_options();
  std::optional<Extents> global = gauge_file_extents(comm, path);
  if (global) std::ranges::transform(*global, reading.tile, global->begin(), std::multiplies());
  return read_gauge(lattice_for(comm, options, global, {}), path, reading);
}

// From one array, or from one for each direction. In even-odd order they do not tell their extents.
GaugeField gauge_of_arrays(const std::vector<nb::object>& given, const Texts& texts, std::optional<MPI_Fint> handle) {
  MPI_Comm comm = communicator(handle);
  const auto arrays = mapped(given, [&](const nb::object& one) { return agreed_array(comm, one); });
  Keywords options(texts);
  const UserArray layout = layout_of(options);
  std::optional<Extents> local;
  agree(comm, "", [&] {
    if (layout.ordering == SiteOrdering::EvenOdd) return;
    if (arrays.at(0).ndim() != (arrays.size() == 1 ? 7 : 6))
      throw Error(
          concat("links have the 7 axes t, z, y, x, 4, 3, 3, or for one direction all but the 4, and the array has ",
                 arrays[0].ndim()));
    local.emplace();
    for (int axis = 0; axis < 4; ++axis)
      local->at(axis) = static_cast<int>(std::min<std::size_t>(arrays[0].shape(3 - axis), max_extent + 1));
  });
  if (texts.contains("tile")) throw Error("tile repeats the links of a file; for an array, use numpy.tile");
  const ReadOptions phases = options.read_options();
  GaugeField gauge(lattice_for(comm, options, {}, local));
  agree(comm, "", [&] { copy_in(gauge, mapped(arrays, [&](const Readable& one) { return described(one, layout); })); });
  fence();
  settle_signs(gauge, phases, "the links of the array");
  return gauge;
}

// The library counts the reals of its last two axes in pairs.
OwnClover clover_of(const GaugeField& gauge, nb::handle given, const Texts& texts, double factor) {
  const Lattice& lattice = gauge.lattice();
  const Readable reals = agreed_array(lattice.comm(), given);
  UserArray array;
  agree(lattice.comm(), "", [&] {
    array = described<double, float>(reals, layout_of(texts));
    const bool ends_well = reals.ndim() > 2 && array.extents.back() == 36 && array.extents.end()[-2] == 2;
    std::vector<std::int64_t> dense(reals.ndim());
    std::exclusive_scan(array.extents.rbegin(), array.extents.rend(), dense.rbegin(), std::int64_t{1},
                        std::multiplies());
    if (!ends_well || array.strides != dense)
      throw Error("a clover term is a contiguous array in C order, whose last two axes have 2 blocks and 36 reals");
    array.extents.erase(array.extents.end() - 2);
    array.strides.clear();
  });
  return {lattice, array, factor};
}

GaugeField gauge_of_name(const std::string& name, const Texts& texts, std::optional<MPI_Fint> handle) {
  Keywords options(texts);
  const std::uint64_t seed = options.seed();
  const HeatBath chain = name == "quenched" ? options.take<HeatBath>() : HeatBath();
  const Lattice lattice = lattice_for(communicator(handle), options, {}, {});
  if (name == "weak") return weak_gauge(lattice, seed);
  if (name == "random") return random_gauge(lattice, seed);
  GaugeField gauge(lattice);
  if (name == "quenched")
    generate(gauge, chain, seed, [&](int /*updates*/) { heed_interrupt(gauge.lattice().ranks()); });
  return gauge;
}

GaugeFormat format_for(const Path& path, const std::optional<std::string>& format) {
  const auto kind = format ? chosen("format", *format, choices_of(GaugeFormat())) : io::format_of_name(path);
  if (!kind) throw Error(concat("the extension of ", path, " names no format; give format: nersc, ildg or npy"));
  return *kind;
}

// The new links, and the plaquette after each update.
std::pair<GaugeField, std::vector<double>> generated(const GaugeField& start, const Texts& texts,
                                                     const std::optional<Path>& out,
                                                     const std::optional<std::string>& format) {
  Keywords options(texts);
  const std::uint64_t seed = options.seed(start.chain() ? start.chain()->seed : 1);
  const auto chain = options.take<HeatBath>();
  const auto files = options.take(out ? Ensemble{*out, format_for(*out, format)} : Ensemble());
  options.finish();
  GaugeField gauge(start.lattice());
  copy_links(gauge, start);
  const auto updated = [&](const ChainRun& /*run*/) { heed_interrupt(gauge.lattice().ranks()); };
  return {gauge, generate_ensemble(gauge, chain, seed, files, {updated}).plaquettes};
}

void write_links(const GaugeField& gauge, const Path& path, const std::optional<std::string>& format) {
  write_gauge(gauge, path, format_for(path, format));
}

// Faces in floats cannot carry all that a double field holds, and its own range was all that `load` knew of.
void check_faces(const Operator& dirac, const FermionField& in, Form form) {
  const Precision faces = halo_precision(dirac.options());
  if (in.precision() != Precision::Double || faces == Precision::Double) return;
  if (std::ranges::count(dirac.transports(), "none") == 4) return;
  require_in_range(largest_real(in.part(is_schur(form) ? dirac.options().parity : Sites::All)), faces,
                   "for this halo_precision, the field");
}

void bind_fields(nb::module_& module) {
  nb::class_<GaugeObservables>(module, "Observables", "Plaquettes and traces are means of Re tr / 3.")
      .def_ro("plaquette", &GaugeObservables::plaquette)
      .def_ro("plane_plaquettes", &GaugeObservables::plane_plaquettes, "xy, xz, xt, yz, yt, zt")
      .def_ro("link_trace", &GaugeObservables::link_trace)
      .def_ro("unitarity_error", &GaugeObservables::unitarity_error)
      .def_ro("determinant_error", &GaugeObservables::determinant_error);
  const nb::class_<OwnClover> clover(module, "Clover", "A clover term of your own, from `kdslash.clover_term`.");
  nb::class_<GaugeField>(module, "Gauge")
      .def("clover_term", clover_of)
      .def_static("of_file", gauge_of_file, nb::arg(), nb::arg(), nb::arg().none())
      .def_static("of_arrays", gauge_of_arrays, nb::arg(), nb::arg(), nb::arg().none())
      .def_static("of_name", gauge_of_name, nb::arg(), nb::arg(), nb::arg().none())
      .def("geometry",
           [](const GaugeField& gauge) {
             const Lattice& lattice = gauge.lattice();
             return std::array{lattice.global(), lattice.local(), lattice.grid(), lattice.origin()};
           })
      .def("generated", generated, nb::arg(), nb::arg().none(), nb::arg().none())
      .def("measure", measure)
      .def("store", store<GaugeField>)
      .def("write", write_links, nb::arg(), nb::arg().none())
      .def("smeared",
           [](const GaugeField& gauge, const Texts& texts) {
             Keywords options(texts);
             const StoutSmearing smearing = options.stout();
             options.finish();
             return stout_smeared(gauge, smearing);
           })
      .def("quark", [](const GaugeField& gauge) { return FermionField(gauge.lattice(), {}, Precision::Double); });
  nb::class_<FermionField>(module, "Field")
      .def("shape",
           [](const FermionField& field, const Texts& layout) {
             return shape_of(field.lattice(), field.shape(), layout_of(layout).ordering);
           })
      .def("load", load_fermions)
      .def("store", store<FermionField>)
      .def("zeros",
           [](const FermionField& like) { return FermionField(like.lattice(), like.shape(), like.precision()); })
      .def("copy_from",
           [](FermionField& to, const FermionField& from) {
             if (from.precision() < to.precision()) require_in_range(largest_real(from), to.precision(), "the field");
             copy(to, from);
           })
      .def("inner_product", inner_product)
      .def("axpby", [](FermionField& y, std::complex<double> a, const FermionField& x, std::complex<double> b) {
        axpby(a, x, b, y);
      });
}

void bind_operators(nb::module_& module) {
  nb::class_<Operator>(module, "Operator")
      .def("__init__",
           [](Operator* self, const GaugeField& gauge, const std::string& name, const Texts& texts,
              const GivenFields& links) {
             Keywords options(texts);
             const Action action = action_of(options, name, links);
             const OperatorOptions storage = options.operator_options();
             options.finish();
             new (self) Operator(make_operator(gauge, action, storage));
           })
      .def("field", [](const Operator& dirac) { return dirac.make_field(); })
      .def("shape",
           [](const Operator& dirac) {
             return shape_of(dirac.lattice(), field_shape(dirac.action(), dirac.options().rhs));
           })
      .def("tolerance", &Operator::tolerance)
      .def("apply",
           [](const Operator& dirac, FermionField& out, const FermionField& in, const std::string& form, bool dagger) {
             static const auto forms = choices_of(Form());
             const Form wanted = chosen("form", form, forms);
             check_faces(dirac, in, wanted);
             dirac.apply(out, in, wanted, dagger ? Dagger::Yes : Dagger::No);
           })
      .def("set_parameters",
           [](Operator& dirac, const GaugeField& gauge, const Texts& texts, const GivenFields& links) {
             dirac.set_parameters(gauge, changed(dirac.action(), texts, links));
           })
      .def("set_links", &Operator::set_links);
}

void bind_messages(nb::module_& module) {
  PyObject* const error =
      PyErr_NewExceptionWithDoc("kdslash.Error", "Bad input, or not enough memory.", PyExc_Exception, nullptr);
  module.attr("Error") = nb::handle(error);
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const FatalWarning& warning) {
          PyErr_SetObject(PyExc_UserWarning, text_of(warning.what()).ptr());
        } catch (const Error& refusal) {
          PyErr_SetObject(static_cast<PyObject*>(type), text_of(refusal.what()).ptr());
        }
      },
      error);
  set_warning_handler([](const std::string& text) {
    if (PyErr_WarnEx(PyExc_UserWarning, text_of(text).c_str(), 2) != 0) throw nb::python_error();
  });
}

}  // namespace
}  // namespace kdslash::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's
NB_MODULE(_core, module) {
  using namespace kdslash::python;
  nb::set_leak_warnings(false);
  bind_messages(module);
  bind_fields(module);
  bind_operators(module);
  bind_solvers(module);
  nb::class_<Ranks>(module, "Ranks").def_prop_ro("count", &Ranks::count).def("meet", &Ranks::meet);
  module.def(
      "ranks_of", [](std::optional<MPI_Fint> handle) { return &Ranks::of(communicator(handle)); }, nb::arg().none(),
      nb::rv_policy::reference);
  module.def("leave", Ranks::leave_all);
  module.attr("version") = kdslash::build_info().version;
  module.def("fence", [] {
    start_runtime();
    kdslash::fence();
  });
}
