"""A scored run to terminal, JSON, Markdown and HTML."""
