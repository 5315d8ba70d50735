import pytest
from support.teams import Team


@pytest.fixture
def team(tmp_path, postgres_url):
    return Team(tmp_path, postgres_url)
