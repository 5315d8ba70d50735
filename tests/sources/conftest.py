import pytest
from support.source_kinds import KINDS


@pytest.fixture
def upstream(request, workspace):
    """The far end of the kind of source that the test is parametrized with."""
    return KINDS[request.param](request, workspace)
