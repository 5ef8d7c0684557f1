"""The pages for buyers and guests, at /."""
