"""Defaults that the command line shows in its help, kept apart so that `--help` imports nothing slow."""

EVALUATION_GAMES = 2000
TOURNAMENT_GAMES = 400
CROSSPLAY_GAMES = 1200
PER_RUN = 8
GAUNTLET_SEED = 100_001
