"""Input checks, files, seeds and imports: what every layer needs, and nothing of the games."""
