"""The scripted baselines, as compiled code that a batch runs inside its own step."""
