"""The `earmark` command. Subcommands import their dependencies lazily, so that it starts fast."""
