"""What callers send and get: options and answers."""
