"""The HTML page of a finished study."""
