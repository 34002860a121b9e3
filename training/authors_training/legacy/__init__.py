"""The trainers of release 0.1, which only format-1 configs and their runs need."""
