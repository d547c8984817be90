"""From a table of recordings to a study's results.

design -> steps (cache, clock, calibration, then samples -> quality, measures) -> results
"""
