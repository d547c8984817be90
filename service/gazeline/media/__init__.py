"""Images and videos in and out, and a frame with its lens."""
