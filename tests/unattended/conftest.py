import pytest
from support.mail import Webhook


@pytest.fixture
def team():
    """The [notify.team] section for a webhook that is listening."""
    with Webhook() as webhook:
        yield f'[notify.team]\nurl = "{webhook.url}"'
