"""`authors bench`: our speed beside the installed peers, measured in one run."""
