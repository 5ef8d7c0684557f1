"""Read-only checks of every invariant. A check is a query for the rows that violate one."""
