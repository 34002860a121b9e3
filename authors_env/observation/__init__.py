"""Observations: one layout table, and the encoder that follows it."""
