"""The installation and the archive, used as someone without the checkout would use them."""

import functools
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from harness import outside_data, read_json, save_links

BUILD = Path(os.environ["KDSLASH_BUILD"])
CMAKE = os.environ["KDSLASH_CMAKE"]
SOURCE = Path(__file__).resolve().parents[2]


def run(*command, cwd=None):
    process = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, timeout=600)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.fixture(scope="module", params=["installed", "archive"])
def prefix(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "installed":
        run(CMAKE, "--install", BUILD, "--prefix", folder)
        return folder
    run(os.environ["KDSLASH_CPACK"], "--config", BUILD / "CPackConfig.cmake", "-B", folder / "made")
    (archive,) = (folder / "made").glob("kdslash-*.tar.gz")
    run(CMAKE, "-E", "tar", "xf", archive, cwd=folder)
    return folder / archive.name.removesuffix(".tar.gz")


def test_the_program_runs_a_verified_benchmark(prefix):
    document = json.loads(run(prefix / "bin/kdslash", "bench", "--lattice", "4x4x4x8", "--json", "-", cwd=prefix))
    assert {result["verified"] for result in document["results"]} == {True}


def test_the_scaling_script_finds_the_installed_program_and_profiles(prefix, tmp_path):
    script = prefix / "share/kdslash/scaling.py"
    study = ["--mode", "strong", "--ranks", "8", "--launcher", "slurm", "--site", "lumi", "--out", tmp_path]
    run(sys.executable, script, "run", *study, "--dry-run", "--", "--lattice", "8x8x8x8")
    assert str(prefix / "bin/kdslash") in (tmp_path / "ranks-0008.sh").read_text()


def test_the_package_does_not_point_into_the_checkout(prefix):
    (targets,) = prefix.glob("lib*/**/kdslashTargets.cmake")
    text = "".join(file.read_text() for file in targets.parent.iterdir())
    assert [path for path in (SOURCE / "include", SOURCE / "src", BUILD / "src") if str(path) in text] == []


def test_the_examples_build_and_solve(prefix, tmp_path):
    run(CMAKE, "-S", prefix / "share/kdslash/examples", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run(CMAKE, "--build", tmp_path)

    # Constant links: U_x and U_y anticommute in two colours, so their plaquette is -1/3 and the other five are 1.
    links = np.tile(np.eye(3, dtype=complex), (8, 4, 4, 4, 4, 1, 1))
    links[..., 0, :2, :2] = [[0, 1j], [1j, 0]]
    links[..., 1, :2, :2] = [[1j, 0], [0, -1j]]
    np.save(tmp_path / "gauge.npy", links)

    output = run(os.environ["KDSLASH_MPIEXEC"], "-n", "2", tmp_path / "solve_clover", tmp_path / "gauge.npy")
    values = {name: float(value) for name, value in map(str.split, output.splitlines())}
    assert values["plaquette"] == pytest.approx(7 / 9, abs=1e-5)
    assert values["residual"] <= 1e-10
    assert 0 < values["error"] < 1e-8

    output = run(os.environ["KDSLASH_MPIEXEC"], "-n", "2", tmp_path / "own_solver")
    assert 0 < float(output.removeprefix("residual")) < 1e-10

    lines = run(os.environ["KDSLASH_MPIEXEC"], "-n", "2", tmp_path / "own_views").splitlines()
    assert [(line.split()[1], float(line.split()[3]) < 1e-4) for line in lines] == [
        ("0.1", True),
        ("0.11", True),
        ("0.12", True),
    ]


def test_another_kokkos_on_the_prefix_path_is_not_taken(prefix, tmp_path):
    other = tmp_path / "other"
    for name in ("Kokkos", "KokkosKernels"):
        (other / "lib/cmake" / name).mkdir(parents=True)
        (other / "lib/cmake" / name / f"{name}Config.cmake").write_text(f'message(FATAL_ERROR "the other {name}")')
    run(CMAKE, "-S", prefix / "share/kdslash/examples", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={other};{prefix}")
    assert str(other / "lib") not in (tmp_path / "CMakeCache.txt").read_text()


def built_in_c(prefix, source, program, *flags):
    """With nothing but a C compiler and what pkg-config says."""
    (description,) = prefix.glob("lib*/**/kdslash.pc")
    found = run("pkg-config", "--cflags", "--libs", description).split()
    run("cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", source, *flags, *found, "-lm", "-o", program)
    return program


def test_the_c_example_solves_the_equation_of_tmlqcd(prefix, tmp_path):
    links = save_links(tmp_path / "gauge.npy", (8, 4, 4, 4))
    program = built_in_c(prefix, prefix / "share/kdslash/examples/twisted_mass.c", tmp_path / "twisted_mass")
    output = run(os.environ["KDSLASH_MPIEXEC"], "-n", "4", program, tmp_path / "gauge.npy", 4, 8)
    found = np.array([complex(*map(float, line.split()[2:])) for line in output.splitlines()]).reshape(4, 3)

    # The operator as tmLQCD defines it, with its gamma matrices along x, y, z and t, and its phase on every t link.
    kappa, mu = 0.1, 0.2
    pauli = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
    gammas = [np.block([[0 * e, e], [e.conj().T, 0 * e]]) for e in [*(-1j * pauli), -np.eye(2)]]
    links[..., 3, :, :] *= np.exp(1j * np.pi / 8)
    source = np.zeros((8, 4, 4, 4, 4, 3), complex)
    source[0, 0, 0, 0, 0, 0] = 1
    psi = source
    for _ in range(60):
        hop = 0
        for mu_axis, gamma in enumerate(gammas):
            u, axis = links[..., mu_axis, :, :], 3 - mu_axis
            hop += (np.eye(4) - gamma) @ np.roll(psi, -1, axis) @ u.swapaxes(-1, -2)
            hop += (np.eye(4) + gamma) @ np.roll(psi @ u.conj(), 1, axis)
        psi = (source + kappa * hop) / (1 + 2j * kappa * mu * np.array([1, 1, -1, -1])[:, None])
    np.testing.assert_allclose(found, psi[7, 1, 1, 1], rtol=0, atol=1e-11)
    assert abs(found).min() > 1e-6


@pytest.mark.parametrize(("ranks", "precision"), [(1, 2), (2, 1), (2, 2)])
def test_a_caller_like_milc_gets_its_published_pion(prefix, tmp_path, ranks, precision):
    (published,) = (one for one in read_json(outside_data("gauge") / "published.json") if one["id"] == "hisq_milc")
    run(prefix / "bin/kdslash", "gauge", outside_data("gauge") / published["gauge_file"], "--out", tmp_path / "u.npy")
    links = np.load(tmp_path / "u.npy")
    links.tofile(tmp_path / "links")
    flags = [f"-DPRECISION={precision}", f"-I{prefix}/include/kdslash/milc", "-lkdslash_milc"]
    program = built_in_c(prefix, SOURCE / "tests/package/like_milc.c", tmp_path / "like_milc", *flags)
    lines = run(os.environ["KDSLASH_MPIEXEC"], "-n", ranks, program, tmp_path / "links").splitlines()
    found = {name: np.array(values, float) for name, *values in map(str.split, lines)}

    accuracy = 1e-5 if precision == 1 else 1e-9
    for name in ("pion", "pion_of_shifts"):
        np.testing.assert_allclose(found[name] * published["factor"], published["published"], rtol=max(accuracy, 3e-7))
    # A twist by i is noticed. A factor of 2 on top of that counts only once the links are called new.
    changes = [(1j - 1) / 1j, (1j - 1) / 2j, (2j - 1) / 2j]
    np.testing.assert_allclose(found["changes"].view(complex), changes, atol=accuracy)
    assert 0 < found["heavy_quark"][1] < 1e-4 < found["heavy_quark"][0]
    np.testing.assert_array_equal(found["failures_seen"], [1, 1, 0])

    planes = json.loads(run(prefix / "bin/kdslash", "gauge", tmp_path / "u.npy", "--json", "-"))
    assert found["plaquette"][0] == pytest.approx(planes["plaquette"], abs=accuracy)
    loop = np.trace(functools.reduce(np.matmul, links[..., 3, :, :]), axis1=-2, axis2=-1).mean()
    np.testing.assert_allclose(found["polyakov_loop"], [loop.real, loop.imag], atol=accuracy)
    assert found["momentum_action"] == 512 * 4 * (6 + 3 / 2 - 4)
