"""Hears voice clips and audio files."""
