"""Fits and converts the scikit-learn models, on data sets that scikit-learn ships."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import skl2onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from .catalog import HELD_OUT, Model
from .inputs import Array, Feeds

OPSETS = {"": 17, "ai.onnx.ml": 3}


def _fit_and_convert(estimator: Any, features: Array, labels: Array, file: Path, *, zipmap: bool) -> Feeds:
    training, held_out, training_labels, _ = train_test_split(
        features.astype(np.float32), labels, test_size=0.4, random_state=0, stratify=labels
    )
    estimator.fit(training, training_labels)
    graph = skl2onnx.to_onnx(
        estimator,
        name=type(estimator).__name__,
        initial_types=[("features", FloatTensorType([None, training.shape[1]]))],
        target_opset=OPSETS,
        options={"zipmap": zipmap},
    )
    onnx.save(graph, file)
    # Recorded now, so that the answers always belong to the very estimator that was converted.
    np.savez(
        file.with_name(HELD_OUT),
        features=held_out,
        classes=estimator.classes_,
        labels=estimator.predict(held_out),
        probabilities=estimator.predict_proba(held_out).astype(np.float32),
    )
    return {"features": held_out[:1]}


def pipeline(_: Model, file: Path) -> Feeds:
    """Missing values in; string labels and a sequence of maps out, as skl2onnx does by default."""
    wine = datasets.load_wine()
    features = np.where(np.random.default_rng(0).random(wine.data.shape) < 0.05, np.nan, wine.data)
    estimator = make_pipeline(SimpleImputer(), StandardScaler(), PCA(6, random_state=0), LogisticRegression())
    return _fit_and_convert(estimator, features, wine.target_names[wine.target], file, zipmap=True)


def forest(_: Model, file: Path) -> Feeds:
    digits = datasets.load_digits()
    estimator = RandomForestClassifier(n_estimators=100, random_state=0)
    return _fit_and_convert(estimator, digits.data, digits.target, file, zipmap=False)
