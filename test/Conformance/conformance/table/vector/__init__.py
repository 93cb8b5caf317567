"""The rows of the vector dialect."""
