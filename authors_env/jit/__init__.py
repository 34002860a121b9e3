"""What compiled code is built from: the decorators, bit tricks, vectors, random numbers and threads."""
