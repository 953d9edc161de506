import pytest

from jobs import api
from jobs.attempts import claim
from jobs.context import JobContext
from tests.scripted_server import ScriptedServer


@pytest.fixture
def server(db):
    with ScriptedServer() as server:
        yield server


@pytest.fixture
def context(db):
    return JobContext(claim(api.submit(api.Work("unused", "Calls")).pk, foreground=True))
