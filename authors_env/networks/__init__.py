"""The network contract, the shipped networks and the checkpoint file, in plain torch."""
