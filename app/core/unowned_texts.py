"""Stored texts that the current code does not write. They are marked to stay in the catalogue."""

from app.core.messages import _

STRIPE_DECLINE_TEXTS = (
    _("An error occurred while processing your card. Try again in a little bit."),
    _("Your card has expired."),
    _("Your card has insufficient funds."),
    _("Your card was declined."),
    _("Your card's security code is incorrect."),
)

RELEASE_0_1_0_TEXTS = (
    # Failures of orders
    _("None of the lines can be had."),
    _("Some of these nights are no longer free."),
    _("Something went wrong on our side. Nothing was charged."),
    _("There is not enough of some lines."),
    _("This cannot be paid for on arrival."),
    _("{amount:money} more would pass the customer's credit limit."),
    # Alerts
    _("It may be an echo: the channel closed it after we told it to."),
    _("No VIP came up short, so a minimum may be too high."),
    _("Refunding {amount:money} of {charge} failed ({code}). Pay it by hand."),
    _("Stripe does not answer about {amount:money} owed on {charge}."),
    _("Stripe does not say what became of this payment. Look it up there."),
    _("The order is {quantity} short of {sku}: less is on hand."),
    _("{amount:money} is owed back ({cause}). Pay it, then settle the order."),
    _("{amount} {unit} for order {order} ({charge}) matches no order here."),
    _("{channel}'s calendar for {unit} has not been read for over an hour."),
    _("{code}, {count} times. See the log."),
    _("{name} keeps failing: {error}"),
    _("{sku} has been on backorder for {count} days."),
    _("{unit}, {first_night} to {end}: {first_party} and {second_party} both have it."),
    # Resolutions of alerts
    _("A message got through."),
    _("It is back under its threshold."),
    _("It is no longer imported."),
    _("It was read again."),
    _("Settled by {actor}."),
    _("Stripe answered."),
    _("The nights no longer clash."),
)
