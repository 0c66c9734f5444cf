"""Fits scikit-learn estimators, converts them, and compares Sardonyx with scikit-learn and ONNX Runtime.

The specification of ai.onnx.ml leaves much open, such as the scores of a binary classifier. These conversions
settle it. In the peers' environment:

    PYTHONPATH=conformance python -m differential.scikit_learn build/release/bin/sardonyx
"""

import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import skl2onnx
from onnx import numpy_helper
from sklearn import datasets, ensemble, impute, linear_model, preprocessing, svm, tree

from differential.case import RUNTIME, Array
from differential.peers import run_onnxruntime

TOLERANCE = 1e-4
"""As a share of the largest output."""
TRAINING_ROWS = 200
ROWS = 300

SCIKIT_LEARN = "scikit-learn"
BINARY_FOREST = {RUNTIME: "1.26 takes the probability for a margin, and so predicts the wrong class"}
LOST_GAPS = {SCIKIT_LEARN: "skl2onnx does not export which way a missing value goes"}


@dataclass(frozen=True)
class Conversion:
    name: str
    estimator: Any
    features: Array
    targets: Array | None
    answers: Callable[[Any, Array], list[Array]]
    options: dict[str, bool] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    """Why a peer's answer is not what the converted model should give."""


def probabilities(estimator: Any, x: Array) -> list[Array]:
    return [estimator.predict(x), estimator.predict_proba(x)]


def margins(estimator: Any, x: Array) -> list[Array]:
    scores = estimator.decision_function(x)
    return [estimator.predict(x), scores if scores.ndim == 2 else np.stack([-scores, scores], axis=1)]


def decisions(estimator: Any, x: Array) -> list[Array]:
    return [estimator.predict(x).reshape(len(x)), estimator.decision_function(x).reshape(len(x), -1)]


def outliers(estimator: Any, x: Array) -> list[Array]:
    return [estimator.predict(x)[:, None], estimator.decision_function(x)[:, None]]


def predictions(estimator: Any, x: Array) -> list[Array]:
    return [estimator.predict(x).reshape(len(x), -1)]


def transformed(estimator: Any, x: Array) -> list[Array]:
    return [estimator.transform(x)]


def classifiers(classes: int) -> Iterator[Conversion]:
    x, y = datasets.make_classification(ROWS, 6, n_informative=4, n_classes=classes, random_state=0)
    labels = np.array(["ant", "bee", "cat", "dog"])[y] if classes == 3 else 10 * y - 3
    for estimator in (
        linear_model.LogisticRegression(),
        *(svm.SVC(kernel=kernel, probability=True) for kernel in ("linear", "poly", "rbf", "sigmoid")),
        svm.NuSVC(probability=True),
        ensemble.GradientBoostingClassifier(n_estimators=20),
    ):
        yield Conversion(f"{classes} classes", estimator, x, labels, probabilities, {"zipmap": False})
    for estimator in (
        tree.DecisionTreeClassifier(),
        ensemble.RandomForestClassifier(10),
        ensemble.ExtraTreesClassifier(30),
    ):
        faults = BINARY_FOREST if classes == 2 else {}
        yield Conversion(f"{classes} classes", estimator, x, labels, probabilities, {"zipmap": False}, faults)
    for estimator in (
        linear_model.LogisticRegression(),
        svm.SVC(),
        svm.SVC(kernel="poly", coef0=1, decision_function_shape="ovo"),
        ensemble.GradientBoostingClassifier(n_estimators=20),
    ):
        options = {"zipmap": False, "raw_scores": True}
        yield Conversion(f"{classes} classes, raw", estimator, x, labels, margins, options)
    yield Conversion(f"{classes} classes", svm.LinearSVC(), x, labels, decisions)


def regressors() -> Iterator[Conversion]:
    x, y = datasets.make_regression(ROWS, 6, n_targets=2, random_state=0)
    for estimator in (linear_model.Ridge(), tree.DecisionTreeRegressor(), ensemble.RandomForestRegressor(10)):
        yield Conversion("2 targets", estimator, x, y, predictions)
    for estimator in (
        linear_model.LinearRegression(),
        svm.LinearSVR(),
        *(svm.SVR(kernel=kernel, coef0=0.5) for kernel in ("linear", "poly", "rbf", "sigmoid")),
        ensemble.GradientBoostingRegressor(n_estimators=20),
        ensemble.AdaBoostRegressor(n_estimators=5),
    ):
        yield Conversion("1 target", estimator, x, y[:, 0], predictions)
    gaps = np.where(x > 1, np.nan, x)
    yield Conversion("gaps", ensemble.RandomForestRegressor(10), gaps, y, predictions, faults=LOST_GAPS)
    yield Conversion("outliers", svm.OneClassSVM(), x, None, outliers)


def transformers() -> Iterator[Conversion]:
    x = np.random.default_rng(0).normal(size=(ROWS, 3))
    for estimator in (
        preprocessing.StandardScaler(),
        preprocessing.RobustScaler(),
        preprocessing.MaxAbsScaler(),
        preprocessing.Binarizer(threshold=0.5),
        preprocessing.Normalizer("l1"),
        preprocessing.Normalizer("l2"),
    ):
        yield Conversion("numbers", estimator, x, None, transformed)
    # The specification divides by the largest element, and scikit-learn by the largest magnitude.
    yield Conversion("positive", preprocessing.Normalizer("max"), np.abs(x), None, transformed)
    yield Conversion("gaps", impute.SimpleImputer(), np.where(x > 1, np.nan, x), None, transformed)
    for name, kinds in ("integers", np.array([7, -2, 40])), ("strings", np.array(["red", "green", "blue"])):
        table = kinds[np.digitize(x, [-0.5, 0.5])]
        yield Conversion(name, preprocessing.OneHotEncoder(sparse_output=False), table, None, transformed)
        yield Conversion(name, preprocessing.OrdinalEncoder(), table, None, transformed)


def run_sardonyx(command: str, model: onnx.ModelProto, x: Array) -> list[Array]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        onnx.save(model, folder / "model.onnx")
        onnx.save_tensor(numpy_helper.from_array(x), folder / "x.pb")
        arguments = [command, "run", f"{name}/model.onnx", f"{name}/x.pb", "-o", name, "--format", "pb"]
        subprocess.run(arguments, stdout=subprocess.DEVNULL, check=True)
        files = [folder / f"output_{i}.pb" for i in range(len(model.graph.output))]
        return [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]


def difference(actual: Array, expected: Array) -> float:
    if actual.shape != expected.shape:
        return np.inf
    if actual.dtype.kind != "f":
        return 0 if (actual == expected).all() else np.inf
    return float(np.nan_to_num(np.abs(actual - expected).max() / np.abs(expected).max(), nan=np.inf))


def agrees(command: str, conversion: Conversion) -> bool:
    features, targets, estimator = conversion.features, conversion.targets, conversion.estimator
    features = features.astype({"f": np.float32, "i": np.int64, "U": object}[features.dtype.kind])
    estimator.fit(features[:TRAINING_ROWS], None if targets is None else targets[:TRAINING_ROWS])
    x = features[TRAINING_ROWS:]
    model = skl2onnx.to_onnx(estimator, x, options=conversion.options)
    actual = run_sardonyx(command, model, x)
    peers = {
        SCIKIT_LEARN: conversion.answers(estimator, x),
        RUNTIME: run_onnxruntime(model, {model.graph.input[0].name: x}),
    }
    shares = {
        peer: max(difference(*pair) for pair in zip(actual, answers, strict=True))
        for peer, answers in peers.items()
    }
    print(f"{shares[SCIKIT_LEARN]:12.1e} {shares[RUNTIME]:12.1e}  {estimator} ({conversion.name})")
    for peer, fault in conversion.faults.items():
        print(f"{'':29}not held against {peer}: {fault}")
    return all(share <= TOLERANCE for peer, share in shares.items() if peer not in conversion.faults)


def main(command: str) -> int:
    warnings.simplefilter("ignore")
    np.random.seed(0)
    conversions = [*classifiers(2), *classifiers(3), *classifiers(4), *regressors(), *transformers()]
    print(f"{SCIKIT_LEARN:>12} {RUNTIME:>12}")
    passed = sum(agrees(command, conversion) for conversion in conversions)
    print(f"{passed} of {len(conversions)} conversions agree")
    return 0 if passed == len(conversions) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
