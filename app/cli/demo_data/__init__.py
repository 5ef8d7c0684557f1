"""The demo: a small food wholesaler's data, a sample order and simulated buyers."""
