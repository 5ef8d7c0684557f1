"""Synchronization of units with channels such as Airbnb and Booking.com, through iCalendar."""
