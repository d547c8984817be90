"""Recipes, which list the commands that build a set of weights, and their runner."""
