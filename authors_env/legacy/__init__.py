"""The network `cards-v0` and its compiled features: what `champion-v0` and checkpoints of formats 1 to 5 hold."""
