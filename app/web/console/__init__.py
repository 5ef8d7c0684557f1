"""The pages for staff, at /ops."""
