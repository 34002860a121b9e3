"""Matches between agents, their statistics, and the reports that show them."""
