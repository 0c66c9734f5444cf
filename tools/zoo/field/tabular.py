"""Boosted trees and a scikit-learn pipeline, fitted on generated tables."""

from pathlib import Path

import numpy as np
import onnx
import onnxmltools
import pandas as pd
import skl2onnx
from lightgbm import LGBMClassifier
from onnxmltools.convert.common import data_types as booster_types
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

from ..catalog import Model
from ..inputs import Array, Feeds

TREES, FEATURES = 500, 40
NUMBERS, WORDS = ["age", "income", "tenure"], ["plan", "city"]
BOOSTER_INPUTS = [("features", booster_types.FloatTensorType([None, FEATURES]))]


def measurements(rows: int, seed: int) -> tuple[Array, Array]:
    """Features with some values missing, and noisy labels that depend on them."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, FEATURES)).astype(np.float32)
    y = x[:, :8].sum(1) + (x[:, 8:16] * x[:, 16:24]).sum(1) + np.sin(3 * x[:, 24]) + rng.normal(size=rows)
    x[rng.random(x.shape) < 0.02] = np.nan
    return x, (y > 0).astype(int)


def _unseen_measurements(model: Model) -> Feeds:
    return {"features": measurements(model.sizes[0]["batch"], seed=1)[0]}


def lightgbm(model: Model, file: Path) -> Feeds:
    trees = LGBMClassifier(n_estimators=TREES, random_state=0, n_jobs=1, verbose=-1)
    trees.fit(*measurements(10_000, seed=0))
    onnx.save(onnxmltools.convert_lightgbm(trees, initial_types=BOOSTER_INPUTS, zipmap=False), file)
    return _unseen_measurements(model)


def xgboost(model: Model, file: Path) -> Feeds:
    trees = XGBClassifier(n_estimators=TREES, learning_rate=0.05, random_state=0, n_jobs=1)
    trees.fit(*measurements(10_000, seed=0))
    onnx.save(onnxmltools.convert_xgboost(trees, initial_types=BOOSTER_INPUTS), file)
    return _unseen_measurements(model)


def customers(rows: int, seed: int) -> tuple[pd.DataFrame, Array]:
    rng = np.random.default_rng(seed)
    age, income, tenure = rng.uniform((18, 15, 0), (80, 150, 20), (rows, 3)).round(1).astype(np.float32).T
    plan = rng.choice(["basic", "plus", "family", "business"], rows)
    city = rng.choice(["Oslo", "New York", "São Paulo", "Zürich", "Osaka"], rows)
    risk = (plan == "basic") + 0.5 * (city == "Oslo") - tenure / 10 + (45 - age) / 40
    risk += rng.normal(0.5, 0.5, rows)
    income[rng.random(rows) < 0.05] = np.nan
    table = pd.DataFrame({"age": age, "income": income, "tenure": tenure, "plan": plan, "city": city})
    return table, (risk > 0).astype(int)


def fitted_pipeline() -> Pipeline:
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS),
        (OneHotEncoder(handle_unknown="ignore"), WORDS),
    )
    estimator = make_pipeline(columns, RandomForestClassifier(max_depth=10, random_state=0))
    return estimator.fit(*customers(5000, seed=0))


def pipeline(model: Model, file: Path) -> Feeds:
    """One input for each column, two of them text."""
    types = [(name, FloatTensorType([None, 1])) for name in NUMBERS]
    types += [(name, StringTensorType([None, 1])) for name in WORDS]
    onnx.save(
        skl2onnx.convert_sklearn(fitted_pipeline(), initial_types=types, options={"zipmap": False}), file
    )
    rows = customers(model.sizes[0]["batch"], seed=1)[0]
    return {name: rows[[name]].to_numpy().astype(str if name in WORDS else np.float32) for name in rows}
