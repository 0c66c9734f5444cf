"""The broken and odd files that users bring, each with its right outcome."""

from odd_files.accepted import odd_graphs, odd_layouts, saved_inputs
from odd_files.catalog import Catalog
from odd_files.refused import wrong_files, wrong_graphs, wrong_inputs
from odd_files.refused_nodes import wrong_nodes


def all_cases() -> Catalog:
    cases = Catalog()
    for add in (wrong_files, wrong_graphs, wrong_nodes, wrong_inputs, odd_graphs, odd_layouts, saved_inputs):
        add(cases)
    return cases
