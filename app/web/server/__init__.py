"""The asynchronous layer between Granian and Flask. No thread ever waits for a client."""
