"""What stock and stays have in common: the line type protocol and the expiry rule."""
