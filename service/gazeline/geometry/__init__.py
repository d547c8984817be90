"""Cameras and lenses, directions, virtual views, rays and screens."""
