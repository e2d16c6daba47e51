"""A request to samples: provider, scheduling, recordings, prices and budget."""
