"""What the shop and the console share: handlers, forms, sessions, the layout and signing in."""
