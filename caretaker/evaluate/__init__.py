"""Trying Caretaker before trusting it: backtests, saved dry runs and their report."""
