"""Trainers for authors-env."""
