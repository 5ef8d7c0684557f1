"""Carts: their lifecycle, their queued changes, and the expiry of their holds."""
