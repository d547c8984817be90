"""Photos and videos on disk, for `gazeline predict` and `gazeline calibrate`. No web."""
