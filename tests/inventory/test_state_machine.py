"""Model-based test: any sequence of buyer actions matches an in-memory model of the rules."""

from dataclasses import dataclass

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.support.client import get_order_outcome

# Time advances in whole minutes and every deadline falls on a half minute, so the wall-clock
# duration of the test cannot change a result.
TTL_SECONDS, GRACE_SECONDS, HOLD_CAP_SECONDS = 630, 60, 1830
VIP_MINIMUM = 4
CUSTOMER_REFS = st.sampled_from(["a", "b", "vip"])


@dataclass
class CartModel:
    resource: dict
    requested: int = 0
    held: int = 0
    expires_at: int = 0
    max_expires_at: int | None = None


class StockStateMachine(RuleBasedStateMachine):
    def __init__(self, environment):
        super().__init__()
        environment.reset_state()
        environment.create_product(
            "COD", 10, step=1, ttl_seconds=TTL_SECONDS, vip_minimum=VIP_MINIMUM
        )
        self.environment, self.now, self.unallocated_quantity = environment, 0, 10
        self.clients = {
            ref: environment.create_buyer(ref, vip=ref == "vip") for ref in ("a", "b", "vip")
        }
        self.carts = {ref: CartModel(client.create_cart()) for ref, client in self.clients.items()}

    def get_available_quantity(self, ref):
        unheld_quantity = self.unallocated_quantity - sum(cart.held for cart in self.carts.values())
        return max(0, unheld_quantity - (0 if ref == "vip" else VIP_MINIMUM))

    def extend_hold(self, cart):
        if cart.held:
            cart.max_expires_at = cart.max_expires_at or self.now + HOLD_CAP_SECONDS
            cart.expires_at = max(cart.expires_at, min(self.now + TTL_SECONDS, cart.max_expires_at))

    @rule(
        ref=CUSTOMER_REFS,
        quantity=st.integers(0, 12),
        on_shortage=st.sampled_from(["ask", "refuse"]),
    )
    def set_line(self, ref, quantity, on_shortage):
        cart, client = self.carts[ref], self.clients[ref]
        increase = quantity - cart.held
        if increase > 0 and cart.max_expires_at and cart.max_expires_at <= self.now:
            if cart.requested:
                client.change_cart(cart.resource, on_shortage, COD=quantity, expected_status=409)
                return
            cart.max_expires_at = self.now + HOLD_CAP_SECONDS
        client.change_cart(cart.resource, on_shortage, COD=quantity)
        is_refused = on_shortage == "refuse" and increase > self.get_available_quantity(ref)
        cart.requested = quantity
        cart.held += 0 if is_refused else min(increase, self.get_available_quantity(ref))
        self.extend_hold(cart)

    @rule(ref=CUSTOMER_REFS)
    def send_keepalive(self, ref):
        self.clients[ref].send_keepalive(self.carts[ref].resource)
        self.extend_hold(self.carts[ref])

    @rule(minutes=st.sampled_from([1, 10, 11, 12]))
    def advance_time(self, minutes):
        self.environment.advance_time(minutes=minutes)
        self.now += minutes * 60
        for cart in self.carts.values():
            if cart.expires_at + GRACE_SECONDS <= self.now:
                cart.held = 0

    @rule()
    def sweep_holds(self):
        self.environment.run_job("sweep")

    @rule(quantity=st.integers(1, 6))
    def receive_stock(self, quantity):
        self.environment.record_movement("COD", "receipt", quantity)
        self.unallocated_quantity += quantity

    @rule(ref=CUSTOMER_REFS)
    def check_out_cart(self, ref):
        cart, client = self.carts[ref], self.clients[ref]
        if not cart.requested:
            return
        actual_outcome = get_order_outcome(
            self.environment.complete_order(client.check_out_cart(cart.resource))
        )
        if cart.requested > cart.held + self.get_available_quantity(ref):
            assert actual_outcome == "insufficient_stock"
            return
        assert actual_outcome == "confirmed"
        self.unallocated_quantity -= cart.requested
        self.carts[ref] = CartModel(client.create_cart())

    @invariant()
    def check_held_quantities_match_model(self):
        for ref, cart in self.carts.items():
            actual_lines = self.clients[ref].refresh_resource(cart.resource)["lines"]
            assert sum(int(line["held"]) for line in actual_lines) == cart.held

    def teardown(self):
        assert self.environment.get_available_quantity("COD") == self.get_available_quantity("vip")


def test_stock_matches_model_for_any_action_sequence(environment, override_settings):
    override_settings(hold_cap_seconds=HOLD_CAP_SECONDS)
    run_settings = settings(max_examples=8, stateful_step_count=30)
    run_state_machine_as_test(lambda: StockStateMachine(environment), settings=run_settings)
