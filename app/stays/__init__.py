"""Rental units, which are held and booked by the night."""
