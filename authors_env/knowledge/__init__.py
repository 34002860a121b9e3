"""What follows from the public events and one hand: facts, deduction, belief and sampled deals."""
