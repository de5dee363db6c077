"""The cores that a process may use, and the threads that use them."""
