"""A table to a checked model: column roles, preprocessing and nested validation."""
