"""The policy network and its checkpoint file. Torch is imported only where it is used."""
