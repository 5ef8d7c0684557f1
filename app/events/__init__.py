"""The event log, the feed that reads it, and alerts."""
