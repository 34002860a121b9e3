"""The environments: PettingZoo, Gymnasium and batched."""
