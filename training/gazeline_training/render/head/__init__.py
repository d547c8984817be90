"""One person: the shape, colours and pose of their head, and what they wear or hold."""
