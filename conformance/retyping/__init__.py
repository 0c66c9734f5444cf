"""Runs an operator in every element type that its schema allows.

A sample is a small graph around one operator. For each type constraint and each type that it allows, the
sample's values are changed to ones that both that type and the original one hold exactly. The graph then runs
in both types, and the two results must agree as closely as the coarser type can.
"""
