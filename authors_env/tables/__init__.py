"""Many games in one array: what batched environments, evaluation and training all run on."""
