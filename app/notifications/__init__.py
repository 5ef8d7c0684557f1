"""Webhooks and e-mail: messages are created from the event feed, and retried until delivered."""
