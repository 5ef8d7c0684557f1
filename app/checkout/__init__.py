"""The checkout pipeline: accepting an order, its four steps, and recovery."""
