"""Runs a Python script, or `-m MODULE`, until its parser has taken the arguments."""

import argparse
import os
import runpy
import sys
from unittest import mock

ACCEPTED = 77
# No parser needs these, which the system's Python lacks or is slow to load.
UNUSED = """fedcomm fedcomm.torch matplotlib matplotlib.axes matplotlib.figure matplotlib.pyplot
    matplotlib.ticker networkx numpy.typing safetensors safetensors.numpy scipy scipy.optimize
    scipy.sparse torch torch.nn"""


def parse_and_leave(parser, *arguments):
    parser.allow_abbrev = False
    _, unknown = parse(parser, *arguments)
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    os._exit(ACCEPTED)


if __name__ == "__main__":
    parse = argparse.ArgumentParser.parse_known_args
    argparse.ArgumentParser.parse_known_args = parse_and_leave
    for name in UNUSED.split():
        sys.modules[name] = mock.MagicMock()
    if sys.argv[1] == "-m":
        del sys.argv[:2]
        runpy.run_module(sys.argv[0], run_name="__main__")
    else:
        del sys.argv[0]
        sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
        runpy.run_path(sys.argv[0], run_name="__main__")
