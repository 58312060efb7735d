import resource
import signal
from contextlib import closing

import pytest

from app.errors import NextpickError
from app.processes import Child


@pytest.mark.parametrize(("number", "cause"), [(signal.SIGKILL, "memory"), (signal.SIGILL, "instruction")])
def test_a_killed_child_is_explained_by_its_signal(number, cause):
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    with closing(Child(signal.raise_signal, number)) as child, pytest.raises(NextpickError, match=cause) as raised:
        child.result()
    assert (raised.value.code == "too_large") == (cause == "memory")
