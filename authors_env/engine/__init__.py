"""The one rules engine: compiled, with card sets as bits and the rules as data."""
