"""The one gate for input."""
