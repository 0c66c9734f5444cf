"""What the converters of scikit-learn, LightGBM and XGBoost write, and what those libraries predict."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from case_files import Array, model
from pitfalls.case import (
    Case,
    Tolerance,
    case,
    case_with,
    f32,
    i64,
    rand,
)
from pitfalls.oracles import (
    sigmoid,
)


def padded(rows: list[list[str]], filler: str) -> Array:
    return np.array([row + [filler] * (max(map(len, rows)) - len(row)) for row in rows], object)


@case
def tokenizer_by_pattern() -> Case:
    """The first step of a converted CountVectorizer or TfidfVectorizer."""
    texts = ["the kiln is hot, again", "a b2b sale!", "..."]
    m = model("""(string[3] x) => (string[3,?] y) {
        y = com.microsoft.Tokenizer<tokenexp="[a-zA-Z0-9_]+", mincharnum=2, mark=0, pad_value="#">(x) }""")
    return m, {"x": np.array(texts, object)}, [padded([re.findall("[a-z0-9]{2,}", t) for t in texts], "#")]


def given(m: onnx.ModelProto, index: int = 0, **attributes: Any) -> onnx.ModelProto:
    """Adds attributes to a node. An array becomes a tensor."""
    m.graph.node[index].attribute.extend(
        onnx.helper.make_attribute(
            key, numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
        )
        for key, value in attributes.items()
    )
    return m


def forest(prefix: str, *trees: Sequence[Any]) -> dict[str, Any]:
    """The attributes of a tree classifier or regressor.

    A tree is a list of nodes, whose positions are their ids. A branch is (feature, mode, threshold, whether
    NaN passes, true id, false id), and a leaf a list of (target, weight).
    """
    nodes: list[tuple[Any, ...]] = []
    votes: list[tuple[Any, ...]] = []
    for t, tree in enumerate(trees):
        for i, node in enumerate(tree):
            leaf = isinstance(node, list)
            feature, mode, threshold, nan, yes, no = (0, "", 0, 0, 0, 0) if leaf else node
            nodes.append(
                (t, i, feature, "LEAF" if leaf else "BRANCH_" + mode, float(threshold), nan, yes, no)
            )
            votes += [(t, i, target, float(weight)) for target, weight in node] if leaf else []
    node_keys = "treeids nodeids featureids modes values missing_value_tracks_true truenodeids falsenodeids"
    return {
        f"{head}_{key}": list(column)
        for head, keys, rows in (("nodes", node_keys, nodes), (prefix, "treeids nodeids ids weights", votes))
        for key, column in zip(keys.split(), zip(*rows, strict=True), strict=True)
    }


@case
def onehot_missing_value_after_cast() -> Case:
    """skl2onnx casts a column of floats to int64 before it is encoded.

    The standard does not say what NaN becomes, but as 0 a missing value turns into a real category, where
    scikit-learn and ONNX Runtime on x86-64 give none.
    """
    x = f32([2, np.nan, 0, 7, 1])
    m = model("""(float[N] x) => (float[N,3] y) {
        c = Cast<to=7>(x)  y = ai.onnx.ml.OneHotEncoder<cats_int64s=[0,1,2], zeros=1>(c) }""")
    return m, {"x": x}, [f32(x[:, None] == np.arange(3))]


@case
def tree_binary_margins_all_positive() -> Case:
    """Boosted trees with one score, whose leaves all happen to be positive: it is still a margin, with its
    base value. One tree is a single leaf, and a missing value goes one way at one branch and the other way at
    the next.
    """
    x = f32([[0.0, 0.0], [1.0, 0.0], [1.0, 3.0], [np.nan, 3], [1, np.nan]])
    m = model("""(float[N,2] x) => (int64[N] label, float[N,2] p) {
        label, p = ai.onnx.ml.TreeEnsembleClassifier<post_transform="LOGISTIC", base_values=[-0.5],
        classlabels_int64s=[0,1]>(x) }""")
    tree = [(0, "LT", 1, 1, 1, 2), [(0, 0.125)], (1, "LT", 2, 0, 3, 4), [(0, 0.5)], [(0, 1.5)]]
    margin = np.where(~(x[:, 0] >= 1), 0.125, np.where(x[:, 1] < 2, 0.5, 1.5)) + 0.25 - 0.5
    return (
        given(m, **forest("class", tree, [[(0, 0.25)]])),
        {"x": x},
        [i64(margin > 0), f32(sigmoid(np.stack([-margin, margin], 1)))],
    )


@case
def tree_chain_of_equalities() -> Case:
    """A categorical split as LightGBM's converter writes it: tests for equality that share their true child.
    Not every category fits a mask of bits, and 3.5 is not 3."""
    kinds = [3, 0, 32, 33, 64, 700]
    x = f32([*kinds, 1, 2, 3.5, 35, 65, -3, -29, np.nan])[:, None]
    m = model("(float[N,1] x) => (float[N,1] y) { y = ai.onnx.ml.TreeEnsembleRegressor<n_targets=1>(x) }")
    tree = [(0, "EQ", kind, 0, 7, i + 1) for i, kind in enumerate(kinds)] + [[(0, -1)], [(0, 2)]]
    return given(m, **forest("target", tree)), {"x": x}, [f32(np.where(np.isin(x, kinds), 2, -1))]


@case_with(Tolerance(1e-12, 0))
def treeensemble_root_children_share_index() -> Case:
    """The root leads to leaf 1 and to branch 1, which are different things.

    Thresholds and weights need their doubles.
    """
    x, splits, weights = (
        np.array([[0.1], [0.1 + 1e-12], [2**24], [2**24 + 1]]),
        np.array([0.1, 2**24 + 0.5]),
        np.array([0.7, 0.1, 1 / 3]),
    )
    m = given(
        model("(double[N,1] x) => (double[N,1] y) { y = ai.onnx.ml.TreeEnsemble(x) }"),
        n_targets=1,
        tree_roots=[0],
        nodes_featureids=[0, 0],
        nodes_modes=np.zeros(2, np.uint8),
        nodes_splits=splits,
        nodes_truenodeids=[1, 0],
        nodes_trueleafs=[1, 1],
        nodes_falsenodeids=[1, 2],
        nodes_falseleafs=[0, 1],
        leaf_targetids=[0, 0, 0],
        leaf_weights=weights,
    )
    return m, {"x": x}, [weights[np.where(x <= splits[0], 1, np.where(x <= splits[1], 0, 2))]]


@case
def tfidf_weights_follow_the_pool() -> Case:
    """A weight belongs to an n-gram's place in the pool, not to the column that ngram_indexes gives it."""
    x, columns, weights = i64([[5, 8, 5, 8, 8, 1], [8, 5, 5, 5, 2, 2]]), [2, 0, 1], [0.5, 3.0, 7.0]
    m = given(
        model("""(int64[2,6] x) => (float[2,3] y) { y = TfIdfVectorizer<mode="TFIDF", min_gram_length=1,
        max_gram_length=2, max_skip_count=0, pool_int64s=[5,8,5,8], ngram_counts=[0,2]>(x) }"""),
        ngram_indexes=columns,
        weights=weights,
    )
    y = np.zeros((2, 3), np.float32)
    y[:, columns] = (
        np.stack([(x == 5).sum(1), (x == 8).sum(1), ((x[:, :-1] == 5) & (x[:, 1:] == 8)).sum(1)], 1) * weights
    )
    return m, {"x": x}, [y]


@case
def no_category_for_a_missing_or_huge_value() -> Case:
    """Neither through int32, whose low bits of 2^32 are 0, nor where the operator itself takes floats."""
    x = f32([2, np.nan, 0, 2**32, -np.inf])
    m = model(
        """(float[N] x) => (float[N,3] a, float[N,3] b, float[N,3] c) {
        i = Cast<to=6>(x)  a = ai.onnx.ml.OneHotEncoder<cats_int64s=[0,1,2]>(i)
        b = ai.onnx.ml.OneHotEncoder<cats_int64s=[0,1,2]>(x)  c = OneHot(x, depth, values) }""",
        depth=i64(3),
        values=f32([0, 1]),
    )
    return m, {"x": x}, [f32(x[:, None] == np.arange(3))] * 3


@case
def scaler_rounds_as_in_training() -> Case:
    """A threshold lies at a value that float32 arithmetic gave, so no result may be a unit above that."""
    x, offset, scale = rand(1, 200) * np.float32(1 / 3), np.float32(7.3), np.float32(0.7)
    m = model(
        """(float[1,200] x) => (bool[1,200] y) {
        scaled = ai.onnx.ml.Scaler<offset=[7.3], scale=[0.7]>(x)  y = Equal(scaled, thresholds) }""",
        thresholds=(x - offset) * scale,
    )
    return m, {"x": x}, [np.full((1, 200), True)]
