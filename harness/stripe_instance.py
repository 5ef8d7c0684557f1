"""Starting an instance that sends its payments to a fake Stripe."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harness.fake_stripe import WEBHOOK_SECRET, FakeStripe
from harness.instance import Instance, start_temporary_instance


@contextmanager
def start_instance_with_stripe(**settings: Any) -> Iterator[tuple[Instance, FakeStripe]]:
    """Yield a temporary instance with `settings` and a `FakeStripe`, which use each other."""
    with (
        FakeStripe() as stripe,
        start_temporary_instance(
            stripe_key="sk_test",
            stripe_webhook_secret=WEBHOOK_SECRET,
            stripe_url=stripe.url,
            **settings,
        ) as instance,
    ):
        stripe.webhook_url = f"{instance.url}/api/v1/stripe/webhook"
        yield instance, stripe
