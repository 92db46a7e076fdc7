from contextlib import ExitStack, closing

import pytest

import fsguard
from tests.guards import AsyncGuards


@pytest.fixture(params=["sync", "async"])
def open_guard(request, root):
    """Opens guards of one kind, by default on `root`, and closes them afterwards."""
    with ExitStack() as stack:
        kind = fsguard.Guard
        if request.param == "async":
            kind = stack.enter_context(closing(AsyncGuards()))
        yield lambda at=root, **options: stack.enter_context(closing(kind(at, **options)))


@pytest.fixture
def guard(open_guard):
    return open_guard()
