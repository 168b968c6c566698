"""What the tests of scaling.py share."""

import base64
import csv
import os
from html.parser import HTMLParser
from xml.etree import ElementTree

from kdslash_scaling.cli import main

BINARY = os.environ["KDSLASH_BINARY"]
MPIEXEC = os.environ["KDSLASH_MPIEXEC"]
AWKWARD = """a 'b' "c" $(d) `e` <i>&%j\\ ü"""
BRIEF = ["--batch-time", "1e-4", "--copy-bandwidth=50"]  # for a benchmark whose speed does not matter


def run_study(folder, mode, ranks, *options, bench=None, binary=BINARY):
    size = ["--local-lattice" if mode == "weak" else "--lattice", "4x4x4x8", *BRIEF]
    study = ["run", "--mode", mode, "--ranks", ranks, "--out", folder, "--binary", binary, "--mpirun", MPIEXEC]
    return main([*map(str, study), *map(str, options), "--", *(size if bench is None else bench)])


def write_program(path, text):
    path.write_text(f"#!/bin/bash\n{text}\n")
    path.chmod(0o755)
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def svg_texts(svg):
    return ["".join(node.itertext()) for node in ElementTree.fromstring(svg).iterfind(".//{*}text")]


class Page(HTMLParser):
    """A report as a browser reads it: its tags, its text, and the texts of each chart."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.charts = set(), "", {}
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            image = dict(attributes)
            svg = base64.b64decode(image["src"].removeprefix("data:image/svg+xml;base64,"), validate=True)
            self.charts[image["alt"]] = svg_texts(svg)

    def handle_data(self, data):
        self.text += data + " "
