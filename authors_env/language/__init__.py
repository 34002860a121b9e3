"""The games in plain English, for language models: prompts, replies and a text environment."""
