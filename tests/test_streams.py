"""Standard output that cannot be written is an error with a cause, never a traceback."""

import os
import subprocess
import sys

import pytest

SHAPE = "matmul --m 256 --n 256 --k 256 --chip 910b"
pytestmark = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")


def run_tiler(line, **streams):
    command = f"'{sys.executable}' -m tiler {line}"
    return subprocess.run(command, shell=True, stderr=subprocess.PIPE, text=True, **streams)


@pytest.mark.parametrize("line", ["--help", f"plan {SHAPE} --json", f"emit {SHAPE} --as bin"])
def test_a_full_disk(line):
    result = run_tiler(f"{line} > /dev/full")
    assert result.returncode == 2
    assert result.stderr == (
        "error: cannot write to standard output (No space left on device). "
        "Free some disk space, or send it elsewhere.\n"
    )


def test_a_closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    result = run_tiler("chips", stdout=writer)
    os.close(writer)
    assert result.returncode == 2
    assert result.stderr.startswith("error: cannot write to standard output (Broken pipe).")


def test_no_standard_output_at_all():
    result = run_tiler("chips >&-")
    assert (result.returncode, "cannot write to standard output" in result.stderr) == (2, True)


def test_the_exit_status_outlives_standard_error():
    assert run_tiler("chips nonesuch 2> /dev/full").returncode == 2
