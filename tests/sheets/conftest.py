import pytest
from support.editions import context_in
from support.fake_sheets import FakeSheets


@pytest.fixture
def context(tmp_path):
    return context_in(tmp_path)


@pytest.fixture
def google(context):
    with FakeSheets(context.clock) as fake:
        fake.write_key(context.root / "key.json")
        yield fake
