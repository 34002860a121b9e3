"""What one seat knows, as text that a person at a real table can type."""
