"""Playing and watching games, in the browser and in the terminal."""
