"""Bytes to objects and back: tables, model files and exports."""
