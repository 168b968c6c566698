"""The source has the layout that docs/architecture.md gives."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = re.findall(r"^\| `src/(\w+/\w+)`", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"), re.MULTILINE)
SOLVER_HEADERS = {
    "kdslash/eigen.hpp",
    "kdslash/kdslash.hpp",
    "kdslash/krylov.hpp",
    "kdslash/plan.hpp",
    "kdslash/solver.hpp",
}


def included(path):
    return set(re.findall(r'#include ["<](\w+/[\w/]+\.hpp)[">]', path.read_text(encoding="utf-8")))


def test_the_manual_lists_every_folder():
    assert sorted(FOLDERS) == sorted(
        f"{path.parent.name}/{path.name}" for path in ROOT.glob("src/*/*/") if path.is_dir()
    )


def test_no_folder_includes_one_that_comes_after_it():
    for place, folder in enumerate(FOLDERS):
        allowed = {"kdslash", "nlohmann", *(name.split("/")[1] for name in FOLDERS[: place + 1])}
        for path in (ROOT / "src" / folder).rglob("*.?pp"):
            assert {name.split("/")[0] for name in included(path)} <= allowed, path


def test_the_dslash_library_and_its_public_headers_know_no_solver():
    public = [path for path in (ROOT / "include/kdslash").glob("*.hpp") if f"kdslash/{path.name}" not in SOLVER_HEADERS]
    assert len(public) > 10
    for path in [*public, *(ROOT / "src/dslash").rglob("*.?pp")]:
        assert not included(path) & SOLVER_HEADERS, path


def test_public_headers_include_no_private_one():
    for path in (ROOT / "include/kdslash").glob("*.hpp"):
        assert all(name.startswith("kdslash/") for name in included(path)), path


def test_only_core_asks_which_back_end_it_has():
    asking = re.compile(r"KOKKOS_ENABLE_|KDSLASH_GPU|__CUDA_ARCH__")
    paths = [path for top in ("src", "apps", "include") for path in (ROOT / top).rglob("*.?pp")]
    assert {path.parent.name for path in paths if asking.search(path.read_text(encoding="utf-8"))} == {"core"}


def test_no_two_sources_can_share_a_device_lambda():
    """nvcc keeps a lambda's host part apart in each source, so the linker's mix of two calls a null pointer.

    A header may have one only in a template over its caller's own function object.
    """
    for path in (ROOT / "src").rglob("*.hpp"):
        for function in path.read_text(encoding="utf-8").split("\n\n"):
            if "KOKKOS_LAMBDA" in function:
                assert re.search(r"template <class (Body|Element)>", function), path


def test_every_view_with_several_indices_widens_them():
    """Kokkos 5 works out an offset in the type of the indices, and multigrid's matrices can pass 2³¹ elements."""
    for path in (ROOT / "src").rglob("*.?pp"):
        assert not re.search(r"\bView<[\w:<>]+\*\*", path.read_text(encoding="utf-8")), path


def test_the_library_for_milc_stands_on_the_c_interface_alone():
    for path in (ROOT / "src/interfaces/milc").iterdir():
        assert all(name.startswith("milc/") for name in included(path)), path
