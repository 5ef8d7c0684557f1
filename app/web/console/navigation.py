"""The console's navigation: a row of groups, and below it the pages of the current group."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from flask import Blueprint, g, request

from app.accounts.principals import CONSOLE_ROLES, STAFF_ROLES, Role
from app.core.messages import _, pgettext

blueprint = Blueprint("console_navigation", __name__)


class Link(NamedTuple):
    label: str
    path: str
    # The link is also current on these paths, and on those below them.
    related_paths: tuple[str, ...] = ()
    roles: Collection[Role] = STAFF_ROLES


class Navigation(NamedTuple):
    # The links that the user may follow, by group label. A group leads to its first link.
    groups: dict[str, list[Link]]
    current_group: str | None
    current_link: Link | None


_LINKS_BY_GROUP: dict[str, Sequence[Link]] = {
    _("Overview"): [
        Link(_("Overview"), "/ops"),
        Link(_("Deliveries"), "/ops/deliveries"),
        Link(_("Shortages"), "/ops/shortages"),
        Link(_("Sales"), "/ops/sales"),
        Link(_("What customers owe"), "/ops/receivables"),
    ],
    _("Orders"): [
        Link(_("Orders"), "/ops/orders", ("/ops/shipments",)),
        Link(_("Standing orders"), "/ops/standing-orders"),
    ],
    _("Warehouse"): [
        Link(_("Picking"), "/ops/picking", roles=CONSOLE_ROLES),
        Link(_("Pick list"), "/ops/pick-list", roles=CONSOLE_ROLES),
        Link(_("Receive goods"), "/ops/receiving", roles=CONSOLE_ROLES),
        Link(pgettext("navigation", "Count"), "/ops/counts", roles=CONSOLE_ROLES),
        Link(_("Lots"), "/ops/lots"),
        Link(_("Delivery dates"), "/ops/delivery-dates"),
    ],
    _("Products"): [
        Link(_("Products"), "/ops/products"),
    ],
    _("Purchasing"): [
        Link(_("Purchase orders"), "/ops/purchase-orders"),
        Link(_("Reorder suggestions"), "/ops/reorder-suggestions"),
        Link(_("Suppliers"), "/ops/suppliers", related_paths=("/ops/purchasing-settings",)),
    ],
    _("Customers"): [
        Link(_("Customers"), "/ops/customers"),
        Link(_("Payments and refunds"), "/ops/payments"),
    ],
    _("Stays"): [
        Link(_("Calendar"), "/ops/calendar", ("/ops/units",)),
    ],
    _("System"): [
        Link(_("Settings"), "/ops/settings"),
        Link(_("Name and logo"), "/ops/seller"),
        Link(_("Files"), "/ops/files", related_paths=("/ops/imports",)),
        Link(_("Alerts"), "/ops/alerts"),
        Link(_("Metrics"), "/ops/metrics"),
        Link(_("Webhooks"), "/ops/webhooks"),
        Link(_("Keys"), "/ops/keys"),
        Link(_("Users"), "/ops/users"),
    ],
}


@blueprint.app_template_global()
def build_navigation() -> Navigation:
    """Return the links for the user's role. The one with the longest matching path is current."""
    groups = {
        label: allowed_links
        for label, links in _LINKS_BY_GROUP.items()
        if (allowed_links := [link for link in links if g.principal.role in link.roles])
    }
    if len(groups) == 1:  # a second row would only take space on a picker's phone
        groups = {link.label: [link] for links in groups.values() for link in links}
    matches = [
        (path, label, link)
        for label, links in groups.items()
        for link in links
        for path in (link.path, *link.related_paths)
        if f"{request.path}/".startswith(f"{path}/")
    ]
    _, group, link = max(matches, key=lambda match: len(match[0]), default=("", None, None))
    return Navigation(groups, group, link)
