import pytest

from tests.support.samples import checkerboard
from tests.support.server import Server


@pytest.fixture(scope="package")
def trained(tmp_path_factory):
    """One server, trained on the checkerboard. Tests that write to it use ids of their own."""
    server = Server(tmp_path_factory.mktemp("trained"))
    server.call("POST", "/ratings", checkerboard())
    server.retrain()
    yield server
    server.stop()
