"""Finding and following faces, with their landmarks and pose."""
