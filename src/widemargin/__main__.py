"""`python -m widemargin`."""

from widemargin.cli import main

main()
