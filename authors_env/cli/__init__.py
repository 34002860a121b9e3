"""The `authors` command: one module for each subcommand.

A module has `configure(parser)` and `run(arguments)`, and imports anything slow inside `run`.
"""
