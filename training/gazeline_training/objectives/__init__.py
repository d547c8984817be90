"""What each network learns from its rows, and how it is judged."""
