"""A child process that ends without an answer is reported by its own status."""

import pytest

from tiler.frontends.dry_run.child import Child, ChildEndedError


def test_a_child_that_closes_its_output_before_it_exits():
    child = Child(["/bin/sh", "-c", "exec >&-; sleep 0.1; exit 3"])
    with pytest.raises(ChildEndedError, match="exited with status 3"):
        child.ask("", 10)
