"""A seat's view as a picture, for the `rgb_array` and `human` render modes."""
