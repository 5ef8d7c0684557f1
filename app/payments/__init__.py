"""Payments, charges, refunds and saved cards, and all communication with Stripe."""
