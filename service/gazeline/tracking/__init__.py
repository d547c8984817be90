"""Faces and times in, people out: who is who, who is the user, and what their eyes do."""
