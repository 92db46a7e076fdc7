"""Judges what git has staged or committed. All but `stores` works on Windows too."""
