#!/usr/bin/env python3
"""Plots a pion's effective mass, and finds the low modes of the Wilson operator.

Usage: pion_and_modes.py [GAUGE_FILE]. Without a file it takes weak random links. It writes effective_mass.png.
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import kdslash

KAPPA = 0.115

gauge = kdslash.gauge(sys.argv[1]) if len(sys.argv) > 1 else kdslash.gauge("weak", lattice=(4, 4, 4, 16))
print(f"plaquette {gauge.plaquette:.6f}")

pion = kdslash.pion(gauge, "wilson", kappa=KAPPA, source="wall", sloppy="single")
if pion.correlator is None:
    sys.exit(pion.failure)
c = pion.correlator
mass = np.arccosh((c[:-2] + c[2:]) / (2 * c[1:-1]))  # which allows for the quark that goes the other way round
print("effective_mass", *(f"{value:.4f}" for value in mass))

figure = Figure(figsize=(5, 3.5), layout="constrained")
axes = figure.add_subplot(xlabel="t", ylabel="effective mass", title=f"Wilson pion, κ = {KAPPA}")
axes.plot(range(1, len(c) - 1), mass, "o")
figure.savefig("effective_mass.png", dpi=150)

modes = kdslash.eigen(gauge, "wilson", kappa=KAPPA, form="full", count=4, tolerance=1e-7)
print("eigenvalues", *(f"{value:.6f}" for value in modes.eigenvalues))
