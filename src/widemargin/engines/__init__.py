"""The arithmetic of the solver's steps on given hardware."""
