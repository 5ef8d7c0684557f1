"""The HTTP layer: the API, the shop and the console."""
