"""Orders: their statuses, accounting, charges, cancellation and fulfillment."""
