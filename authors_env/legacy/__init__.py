"""The networks of release 0.1, which only its checkpoints, configs and saves need."""
