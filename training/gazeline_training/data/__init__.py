"""Sets of training rows on disk, and the ways to fill them."""
