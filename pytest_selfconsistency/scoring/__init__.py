"""Plain case results to totals, gates, baseline comparison and sweep. Pure."""
