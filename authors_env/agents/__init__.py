"""Everything that plays: scripted baselines, search, checkpoints and the user's own."""
