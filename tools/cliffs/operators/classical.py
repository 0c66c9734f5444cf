"""What the converters of scikit-learn and of boosting libraries write: ai.onnx.ml, and text."""

from typing import Any

from ..case import Attributes, ml, ms, op
from ..forests import forest, unified_forest
from ..operands import Operand, indices, normal, sentences, vocabulary, words

TABLE, ROWS = normal(5000, 50), normal(500, 50)
WORDS, CODES, NAMES, NUMBERS = words(100, 10000), indices(100, 10000), vocabulary(100), list(range(100))
GAPS = Operand(lambda rng: rng.choice([0.5, 1.5, -1.0, 2.0, float("nan")], (5000, 50)))
RBF = 'kernel_type="RBF", kernel_params=[0.02,0.0,3.0]'
GRAMS = 'TfIdfVectorizer<mode="TF", min_gram_length=1, max_gram_length=2, max_skip_count=0>'
# Every word, and 1,000 pairs.
POOL = NUMBERS + [word for first in range(10) for second in NUMBERS for word in (first, second)]


def given(**attributes: Any) -> Attributes:
    return lambda _: attributes


def drawn(**lengths: int) -> Attributes:
    return lambda rng: {name: rng.standard_normal(length).tolist() for name, length in lengths.items()}


def pool(**attributes: Any) -> Attributes:
    return given(ngram_counts=[0, 100], ngram_indexes=list(range(1100)), **attributes)


# fmt: off
CASES = [
    *ml("TreeEnsembleRegressor<n_targets=1>", ROWS, attributes=forest("target", 100, 6, 50, 1)),
    *ml("TreeEnsembleRegressor<n_targets=1>", normal(1, 50), attributes=forest("target", 500, 5, 50, 1),
        form="one_row"),
    *ml('TreeEnsembleClassifier<classlabels_int64s=[0,1,2], post_transform="SOFTMAX">', ROWS, outputs=2,
        attributes=forest("class", 99, 6, 50, 3), types="float32 float64"),
    *ml("TreeEnsemble<n_targets=1>", ROWS, attributes=unified_forest(100, 6, 50, "float32")),
    *ml("TreeEnsemble<n_targets=1>", ROWS, attributes=unified_forest(100, 6, 50, "float64"), types="float64"),
    *ml("LinearRegressor", TABLE, attributes=drawn(coefficients=50, intercepts=1)),
    *ml('LinearClassifier<classlabels_ints=[0,1,2,3,4], post_transform="SOFTMAX">', TABLE, outputs=2,
        attributes=drawn(coefficients=250, intercepts=5)),
    *ml(f"SVMRegressor<{RBF}, n_supports=200>", ROWS,
        attributes=drawn(support_vectors=10000, coefficients=200, rho=1)),
    *ml(f"SVMClassifier<{RBF}, classlabels_ints=[0,1,2], vectors_per_class=[70,70,60]>", ROWS, outputs=2,
        attributes=drawn(support_vectors=10000, coefficients=400, rho=3)),
    *ms("CDist", ROWS, normal(200, 50).fixed, types="float32 float64"),

    *ml("Scaler", TABLE, attributes=drawn(offset=50, scale=50), types="float32 float64 int64"),
    *ml('Normalizer<norm="L2">', TABLE),
    *ml("Binarizer", TABLE),
    *ml("Imputer<replaced_value_float=nan>", GAPS, attributes=drawn(imputed_value_floats=50)),
    *ml("ArrayFeatureExtractor", TABLE, list(range(0, 50, 2)), types="float32 int64"),
    *ml("FeatureVectorizer<inputdimensions=[50,50]>", TABLE, TABLE),
    *ml("OneHotEncoder", words(100, 5000), attributes=given(cats_strings=NAMES), types="string"),
    *ml("OneHotEncoder", indices(100, 5000), attributes=given(cats_int64s=NUMBERS), types="int64"),
    *ml("LabelEncoder", WORDS, attributes=given(keys_strings=NAMES, values_int64s=NUMBERS), types="string"),
    *ml("LabelEncoder", CODES, attributes=given(keys_int64s=NUMBERS, values_int64s=NUMBERS[::-1]),
        types="int64"),
    *ml("CategoryMapper", WORDS, attributes=given(cats_strings=NAMES, cats_int64s=NUMBERS), types="string"),
    *ml("CategoryMapper", CODES, attributes=given(cats_strings=NAMES, cats_int64s=NUMBERS), types="int64"),
    *ml("ZipMap", normal(1000, 5), attributes=given(classlabels_strings=NAMES[:5])),

    *op(GRAMS, indices(100, 200, 100), attributes=pool(pool_int64s=POOL), types="int64"),
    *op(GRAMS, words(100, 200, 100), attributes=pool(pool_strings=[NAMES[i] for i in POOL]), types="string"),
    *op('StringNormalizer<case_change_action="LOWER", locale="C">', WORDS, types="string"),
    *op("StringConcat", WORDS, WORDS, types="string"),
    *op("StringSplit", sentences(500, 20), outputs=2, types="string"),
    *op('RegexFullMatch<pattern="[A-Z][a-z]+[1-4].*">', WORDS, types="string"),
    *op("Equal", WORDS, WORDS, types="string"),
    *op("Gather", words(100, 100).fixed, CODES, types="string"),
    *ms('Tokenizer<mark=0, mincharnum=1, pad_value="#", tokenexp="[a-zA-Z0-9_]+">', sentences(500, 20),
        form="pattern", types="string"),
    *ms('Tokenizer<mark=0, mincharnum=1, pad_value="#", separators=[" "]>', sentences(500, 20),
        form="separators", types="string"),
    *ms("MurmurHash3", words(100, 30000), types="string"),
    *ms("MurmurHash3", normal(100000), types="int32"),
]
# fmt: on
