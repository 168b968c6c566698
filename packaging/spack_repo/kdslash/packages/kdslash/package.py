"""The Spack package of the checkout that holds this file. See docs/install.md."""

from pathlib import Path

from spack.package import conflicts, depends_on, extends, install_tree, license, run_after, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage
from spack_repo.builtin.build_systems.rocm import ROCmPackage


class Kdslash(CMakePackage, CudaPackage, ROCmPackage):
    """Lattice-QCD Dirac operators, solvers and benchmarks on Kokkos and MPI."""

    git = Path(__file__).resolve().parents[5].as_uri()
    license("BSD-3-Clause")
    version("main", branch="main")

    variant("sycl", default=False, description="Run on Intel GPUs")
    variant("openmp", default=False, description="Run on CPU threads")
    variant("nccl", default=False, description="Exchange faces through NCCL, or with ROCm through RCCL")
    variant("python", default=False, description="Build the Python package")

    conflicts("+cuda", when="+rocm")
    conflicts("+sycl", when="+cuda")
    conflicts("+sycl", when="+rocm")
    conflicts("+nccl", when="~cuda~rocm")
    conflicts("+cuda", when="cuda_arch=none")
    conflicts("+rocm", when="amdgpu_target=none")

    depends_on("cxx", type="build")
    depends_on("cmake@3.22:", type="build")
    depends_on("mpi")
    depends_on("blas")
    depends_on("lapack")
    depends_on("zlib-api")
    depends_on("cli11", type="build")
    depends_on("nlohmann-json", type="build")
    depends_on("kokkos@4.5: +serial +pic cxxstd=20")
    depends_on("kokkos-kernels")

    # kdslash runs on the default execution space, so Kokkos must have these back ends and no others.
    for backend in ("cuda", "rocm", "sycl", "openmp"):
        depends_on(f"kokkos+{backend}", when=f"+{backend}")
        depends_on(f"kokkos~{backend}", when=f"~{backend}")
    for arch in CudaPackage.cuda_arch_values:
        depends_on(f"kokkos+wrapper cuda_arch={arch}", when=f"+cuda cuda_arch={arch}")
        depends_on(f"nccl@2.14: +cuda cuda_arch={arch}", when=f"+nccl+cuda cuda_arch={arch}")
    for target in ROCmPackage.amdgpu_targets:
        depends_on(f"kokkos amdgpu_target={target}", when=f"+rocm amdgpu_target={target}")
    depends_on("rccl", when="+nccl+rocm")

    extends("python", when="+python")
    depends_on("python@3.10:", when="+python")
    depends_on("py-nanobind@2.7:", type="build", when="+python")
    depends_on("py-numpy", type="run", when="+python")

    def cmake_args(self) -> list[str]:
        arguments = [
            self.define("KDSLASH_TESTS", False),
            self.define("KDSLASH_NATIVE", False),  # Spack gives the flags of its target
            self.define_from_variant("KDSLASH_NCCL", "nccl"),
            self.define_from_variant("KDSLASH_PYTHON", "python"),
            # CMake finds Cray's LibSci only through Cray's compiler wrappers.
            self.define("BLAS_LIBRARIES", self.spec["blas"].libs.joined(";")),
            self.define("LAPACK_LIBRARIES", self.spec["lapack"].libs.joined(";")),
        ]
        if self.spec.satisfies("+rocm"):
            arguments.append(self.define("CMAKE_CXX_COMPILER", self.spec["hip"].hipcc))
        return arguments

    @run_after("install", when="+python")
    def install_python(self) -> None:
        folder = str(Path(self.prefix) / self.spec["python"].package.platlib)
        install_tree(f"{self.stage.source_path}/python/kdslash", f"{folder}/kdslash")
        self.spec["cmake"].command("--install", self.build_directory, "--component", "python", "--prefix", folder)
