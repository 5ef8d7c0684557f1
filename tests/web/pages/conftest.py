"""Fixtures for tests of the HTML pages."""

import pytest

from harness.fake_stripe import VALID_CARD
from tests.support.forms import FormClient


@pytest.fixture
def staff_session(environment):
    """Return a `FormClient` that is signed in as a staff user."""
    return FormClient(environment.url, environment.invite_user())


@pytest.fixture
def buyer(environment):
    """Stock 20 kg of COD at 10.00, and return the API client of a customer with a saved card."""
    environment.create_product("COD", 20, weight_tolerance="0.1")
    return environment.create_buyer(card=VALID_CARD, payment_terms_days=14)


@pytest.fixture
def buyer_session(environment, buyer):
    """Return a `FormClient` that is signed in as a user of the `buyer` fixture's customer."""
    return FormClient(environment.url, environment.invite_user("bistro"))
