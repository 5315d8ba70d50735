import os

import pytest
from support.projects import Workspace

pytest_plugins = ["support.databases", "support.remote"]

# Nothing that the tests start may call home, or look for credentials beyond this machine.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true", DO_NOT_TRACK="1", PREFECT_SERVER_ANALYTICS_ENABLED="false"
)


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "project")
