"""A program builds against an installed copy, and runs under the installed command."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from cluster import PATIENCE

PROGRAM = r"""
#include <fedcomm.h>
#include <stdio.h>

int main(void)
{
    fedcomm_t *comm;
    if (fedcomm_open(&comm, NULL) != FEDCOMM_OK)
        return 1;
    int32_t x = fedcomm_rank(comm) + 1;
    if (fedcomm_allreduce(comm, &x, &x, 1, FEDCOMM_I32, FEDCOMM_SUM, NULL) != FEDCOMM_OK)
        return 1;
    printf("%d\n", x);
    return fedcomm_close(comm);
}
"""

PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(user C)
find_package(fedcomm 0.1 REQUIRED)
add_executable(user user.c)
target_link_libraries(user PRIVATE fedcomm::fedcomm)
"""


def output(*command, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.check_output(command, env=environment, text=True, timeout=PATIENCE)


@pytest.fixture
def flags(sanitizers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "user.c").write_text(PROGRAM)
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    return [*strict, f"-fsanitize={sanitizers}"] if sanitizers else strict


def assert_sums(prefix, program, **variables):
    assert output(prefix / "bin/fedcomm", "run", "-n", "3", "--", program, **variables) == "6\n" * 3


def test_pkg_config(prefix, flags):
    found = output(
        "pkg-config", "--cflags", "--libs", "fedcomm", PKG_CONFIG_PATH=prefix / "lib/pkgconfig"
    )
    output("cc", *flags, "user.c", "-o", "user", *found.split())
    assert_sums(prefix, "./user", LD_LIBRARY_PATH=prefix / "lib")


def test_find_package(prefix, flags, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    output("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", CFLAGS=" ".join(flags))
    output("cmake", "--build", "build")
    assert_sums(prefix, "build/user")


def test_the_elastic_example_trains(prefix, flags):
    source = Path(__file__).resolve().parents[2] / "examples/elastic.c"
    places = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    output("cc", *flags, "-std=c11", source, "-o", "elastic", *places, "-lfedcomm")
    lines = output(prefix / "bin/fedcomm", "run", "-n", "3", "--", "./elastic")
    assert lines.count("step 100: 3 workers, weight 1.0000") == 3


def test_the_federated_example_beats_one_site_alone(prefix, flags):
    source = Path(__file__).resolve().parents[2] / "examples/trainer.c"
    places = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    output("cc", *flags, "-std=c11", source, "-o", "trainer", *places, "-lfedcomm", "-lm")
    table = output(prefix / "bin/fedcomm", "run", "-n", "4", "--", "./trainer")
    federated, alone = map(float, re.findall(r"([\d.]+)%$", table, re.MULTILINE))
    assert federated > 90 and alone < 80


def test_a_users_build_takes_debian_13s_msgpack_and_outlasts_warnings(build_dir, tmp_path):
    (tmp_path / "msgpack-c.pc").write_text(
        "Name: m\nDescription: m\nVersion: 6\nCflags: -Iinclude\n"
    )
    output("cmake", "-S", Path(__file__).parents[2], "-B", tmp_path, PKG_CONFIG_PATH=tmp_path)
    assert " -Werror " not in (tmp_path / "compile_commands.json").read_text()
    assert " -Werror " in (build_dir / "compile_commands.json").read_text()


def test_the_library_exports_what_the_header_declares_and_nothing_else(prefix):
    symbols = output("nm", "-D", "--defined-only", prefix / "lib/libfedcomm.so").splitlines()
    header = (prefix / "include/fedcomm.h").read_text()
    declared = re.findall(r"^FEDCOMM_API .*?(fedcomm_\w+)\(", header, re.MULTILINE)
    assert declared and {line.split()[-1] for line in symbols} == set(declared)
