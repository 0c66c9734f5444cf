"""Runs the libFuzzer targets beside this file."""
