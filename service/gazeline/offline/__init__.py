"""Photos and videos on disk, for `gazeline predict`, `calibrate` and `study`. No web."""
