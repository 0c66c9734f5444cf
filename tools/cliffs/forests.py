"""The attributes of ensembles of full binary trees. A leaf of tree t adds to target t % targets."""

from typing import Any

import numpy as np
from numpy.random import Generator
from onnx import numpy_helper

from .case import Attributes


def forest(prefix: str, trees: int, depth: int, features: int, targets: int) -> Attributes:
    """`prefix` is "class" for a classifier, and "target" for a regressor."""

    def draw(rng: Generator) -> dict[str, Any]:
        size = 2 ** (depth + 1) - 1
        tree, node = np.divmod(np.arange(trees * size), size)
        leaf = node >= size // 2
        lists = {
            "nodes_treeids": tree,
            "nodes_nodeids": node,
            "nodes_featureids": rng.integers(0, features, tree.size) * ~leaf,
            "nodes_values": rng.standard_normal(tree.size) * ~leaf,
            "nodes_modes": np.where(leaf, "LEAF", "BRANCH_LEQ"),
            "nodes_truenodeids": (2 * node + 1) * ~leaf,
            "nodes_falsenodeids": (2 * node + 2) * ~leaf,
            f"{prefix}_treeids": tree[leaf],
            f"{prefix}_nodeids": node[leaf],
            f"{prefix}_ids": tree[leaf] % targets,
            f"{prefix}_weights": rng.standard_normal(int(leaf.sum())) / 20,
        }
        return {name: values.tolist() for name, values in lists.items()}

    return draw


def unified_forest(trees: int, depth: int, features: int, dtype: str) -> Attributes:
    """For TreeEnsemble, which numbers branches and leaves apart. It has one target."""

    def draw(rng: Generator) -> dict[str, Any]:
        branches, leaves = 2**depth - 1, 2**depth
        tree, node = np.divmod(np.arange(trees * branches), branches)
        ends = 2 * node + 1 >= branches
        first_child = 2 * node + 1 + np.where(ends, tree * leaves - branches, tree * branches)
        return {
            "tree_roots": list(range(0, tree.size, branches)),
            "nodes_featureids": rng.integers(0, features, tree.size).tolist(),
            "nodes_splits": numpy_helper.from_array(rng.standard_normal(tree.size).astype(dtype)),
            "nodes_modes": numpy_helper.from_array(np.zeros(tree.size, np.uint8)),
            "nodes_truenodeids": first_child.tolist(),
            "nodes_falsenodeids": (first_child + 1).tolist(),
            "nodes_trueleafs": ends.astype(int).tolist(),
            "nodes_falseleafs": ends.astype(int).tolist(),
            "leaf_targetids": [0] * (trees * leaves),
            "leaf_weights": numpy_helper.from_array(rng.standard_normal(trees * leaves).astype(dtype)),
        }

    return draw
