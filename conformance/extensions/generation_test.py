"""The definitions search one prompt at a time, and give each beam a model and caches of its own."""

import dataclasses
import itertools

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from differential.extension import DOMAIN, extension
from differential.generators.generation import Search, count
from differential.language_models import decoder_only, encoder_decoder
from extensions import assert_agrees, assert_passes, assert_refused, given, write

BANNED = float(np.finfo(np.float32).min)
GREEDY_INPUTS = ["ids", "max_length", "min_length", "repetition", "vocab_mask", "prefix_mask", "mask"]
BEAM_INPUTS = [*GREEDY_INPUTS[:3], "beams", "returned", "length_penalty", *GREEDY_INPUTS[3:]]
WHISPER_INPUTS = [*BEAM_INPUTS, "prompt", "timestamps", "heads", "forced", "temperature"]


class Settings(dict):
    """A case's inputs and attributes by name, and its subgraphs."""

    def __init__(self, case, names):
        named = dict(zip(names, case.inputs, strict=False)) | case.attributes
        super().__init__({name: value for name, value in named.items() if value is not None})
        graphs = {name: graph for name, graph in self.items() if isinstance(graph, onnx.GraphProto)}
        self.graphs = {name: ReferenceEvaluator(graph, opsets={"": 17}) for name, graph in graphs.items()}

    def number(self, name, default=None):
        return np.asarray(self.get(name, default)).item()

    def run(self, name, values):
        """`values` with the subgraph's outputs, each present cache as the next past one."""
        graph = self.graphs[name]
        results = graph.run(None, {key: values[key] for key in graph.input_names})
        return values | {
            key.replace("present", "past"): y for key, y in zip(graph.output_names, results, strict=True)
        }


def begin(settings, batch):
    """The decoder's prompt, and the model's values once it has read that."""
    ids = settings["ids"][[batch]]
    is_text = ids != settings["pad_token_id"]
    if "encoder" not in settings:
        mask = settings["mask"][[batch]] if "mask" in settings else is_text.astype(np.int32)
        values = {"input_ids": ids, "position_ids": (is_text.cumsum(1) - 1) * is_text, "attention_mask": mask}
        values |= {f"past_{i}": np.zeros([2, 1, 1, 0, 4], np.float32) for i in range(2)}
        first = "init_decoder" if "init_decoder" in settings else "decoder"
        return ids[0].tolist(), settings.run(first, values) | {
            "position_ids": np.array([[is_text.sum() - 1]])
        }
    prompt = (
        settings["prompt"][[batch]]
        if "prompt" in settings
        else np.array([[settings["decoder_start_token_id"]]])
    )
    mask = settings["mask"][[batch]] if "mask" in settings else is_text.cumsum(1) > 0
    values = {"encoder_input_ids": ids, "encoder_attention_mask": mask, "decoder_input_ids": prompt}
    values = settings.run("encoder", values)
    if "logits" not in values:
        empty = {name.replace("cross", "self"): x[:, :, :0] for name, x in values.items() if "cross" in name}
        values = settings.run("decoder", values | empty | {"input_ids": prompt})
    return prompt[0].tolist(), values


def advance(settings, values, sequence):
    is_whole = "encoder" in settings and settings["decoder"].input[0].type.tensor_type.shape.dim[1].dim_param
    values = values | {"input_ids": np.array([sequence if is_whole else sequence[-1:]])}
    if "encoder" not in settings:
        values["position_ids"] = values["position_ids"] + 1
        values["attention_mask"] = np.pad(values["attention_mask"], [(0, 0), (0, 1)], constant_values=1)
    return settings.run("decoder", values)


def logits_of(values):
    return values["logits"][0, -1].astype(np.float64)


def log_softmax(x):
    return x - np.logaddexp.reduce(x)


def repeats(sequence, size):
    ngrams = (sequence[i : i + size] for i in range(len(sequence) - size + 1))
    return [ngram[-1] for ngram in ngrams if ngram[:-1] == sequence[len(sequence) - size + 1 :]]


def timestamp_rules(settings, scores, sequence):
    zero = settings["beginning_timestamp_token_id"]
    is_time = [token >= zero for token in sequence]
    has_begun = any(is_time[:-1])
    names = ["no_timestamps", "start_of_lm", *(["decoder_start", "translate", "transcribe"] * has_begun)]
    scores[[settings[f"{name}_token_id"] for name in names]] = BANNED
    if not has_begun:
        scores[zero + 51 :] = BANNED
    if has_begun and is_time[-2:] == [False, True]:
        scores[: settings["eos_token_id"]] = scores[zero : sequence[-1]] = BANNED
    elif is_time[-1]:
        scores[zero:] = BANNED
    elif has_begun:
        scores[zero : [token for token in sequence if token >= zero][-1] + 1] = BANNED
    if np.logaddexp.reduce(scores[zero:]) > scores[:zero].max():
        scores[:zero] = BANNED


def process(settings, scores, sequence, batch, step):
    penalty = settings.number("repetition", 1)
    scores[sequence] *= np.where(scores[sequence] < 0, penalty, 1 / penalty)
    if size := settings.get("no_repeat_ngram_size"):
        scores[repeats(sequence, size)] = BANNED
    if "vocab_mask" in settings:
        scores[settings["vocab_mask"] == 0] = BANNED
    if "prefix_mask" in settings and step == 0:
        scores[settings["prefix_mask"][batch] == 0] = BANNED
    if len(sequence) < settings.number("min_length", 0):
        scores[settings["eos_token_id"]] = BANNED
    scores /= settings.number("temperature", 1)
    if "presence" in settings:
        scores -= settings["presence"][batch] * settings.get("presence_penalty", 0)
    if settings.number("timestamps", 0):
        timestamp_rules(settings, scores, sequence)
    forced = (
        list(itertools.takewhile(lambda token: token >= 0, settings["forced"][batch]))
        if "forced" in settings
        else []
    )
    return np.where(np.arange(len(scores)) == forced[step], 0, BANNED) if step < len(forced) else scores


def padded(settings, sequence):
    return np.int32(sequence + [settings["pad_token_id"]] * (settings.number("max_length") - len(sequence)))


def single_search(settings, choose):
    rows = []
    for batch in range(len(settings["ids"])):
        sequence, values = begin(settings, batch)
        for step in range(settings.number("max_length") - len(sequence)):
            token = choose(process(settings, logits_of(values), sequence, batch, step), batch, step)
            if token == settings["eos_token_id"]:
                break
            sequence.append(token)
            values = advance(settings, values, sequence)
        rows.append(padded(settings, sequence))
    return [np.stack(rows)]


def greedy_search(case):
    return single_search(Settings(case, GREEDY_INPUTS), lambda scores, *_: scores.argmax())


def uniform(seed, number):
    """From two numbers of Park and Miller's generator."""
    modulus = 2**31 - 1
    low, high = (pow(16807, 2 * number + i, modulus) * (seed or 1) % modulus - 1 for i in (1, 2))
    return (low / (modulus - 1) + high) / (modulus - 1)


def sampling(case):
    settings = Settings(case, [*GREEDY_INPUTS, "presence", "seed"])
    top_p = settings.get("top_p", 0)
    fewest = 1 if settings.get("custom") else settings.get("min_tokens_to_keep", 1)

    def draw(scores, batch, step):
        order = np.argsort(-scores, kind="stable")
        if top_p < 1:
            size = np.searchsorted(np.exp(log_softmax(scores - scores.max()))[order].cumsum(), top_p) + 1
            scores[order[max(size, fewest) :]] = settings.get("filter_value", -1e20)
        sums = np.exp(scores - scores.max()).cumsum()
        share = uniform(settings.number("seed", 0), step * len(settings["ids"]) + batch)
        return np.searchsorted(sums, share * sums[-1], "right")

    return single_search(settings, draw)


def search_beams(settings, batch):
    """The hypotheses as (score, sequence), the scores of each step, and the first logits."""
    width, exponent = settings.number("beams"), settings.number("length_penalty", 1)
    prompt, first = begin(settings, batch)
    beams = [(-1e9 if i else 0, prompt, first) for i in range(width)]
    steps = np.zeros([settings.number("max_length") - len(prompt), width, len(logits_of(first))], np.float32)
    finished = []

    def finish(total, sequence):
        finished.append((total / len(sequence) ** exponent, sequence))
        finished.sort(key=lambda hypothesis: -hypothesis[0])

    for step, scores in enumerate(steps):
        for i, (total, sequence, values) in enumerate(beams):
            scores[i] = total + process(settings, log_softmax(logits_of(values)), sequence, batch, step)
        parents, beams = beams, []
        for rank, candidate in enumerate(np.argsort(-scores, axis=None, kind="stable")):
            parent, token = divmod(candidate, scores.shape[1])
            total, (_, sequence, values) = float(scores[parent, token]), parents[parent]
            if token == settings["eos_token_id"] and rank < width:
                finish(total, sequence)
            elif token != settings["eos_token_id"] and len(beams) < width:
                beams.append((total, [*sequence, token], advance(settings, values, [*sequence, token])))
        hope = (
            -np.inf
            if settings.get("early_stopping")
            else float(scores.max()) / (len(prompt) + step) ** exponent
        )
        if len(finished) >= width and finished[width - 1][0] >= hope:
            break
    else:
        for total, sequence, _ in beams:
            finish(total, sequence)
    return finished[: settings.number("returned")], steps, logits_of(first)


def beam_search(case):
    settings = Settings(case, WHISPER_INPUTS)
    with np.errstate(over="ignore"):
        best, steps, logits = zip(
            *(search_beams(settings, i) for i in range(len(settings["ids"]))), strict=True
        )
        outputs = [
            np.array([[padded(settings, sequence) for _, sequence in row] for row in best]),
            np.float32([[score for score, _ in row] for row in best]),
            np.stack(steps, 1),
            None,
            np.exp([log_softmax(row)[settings.get("no_speech_token_id", 0)] for row in logits]),
        ]
    return [y for i, y in enumerate(outputs[: case.outputs]) if i not in case.absent_outputs]


def ngram_repeat_block(case):
    ids, scores = given(case, 2)
    scores = scores.copy()
    for sequence, row in zip(ids.tolist(), scores, strict=True):
        row[repeats(sequence, case.attribute("ngram_size"))] = -np.inf
    return [scores]


DEFINITIONS = {
    "com.microsoft.BeamSearch": beam_search,
    "com.microsoft.GreedySearch": greedy_search,
    "com.microsoft.NGramRepeatBlock": ngram_repeat_block,
    "com.microsoft.Sampling": sampling,
    "com.microsoft.WhisperBeamSearch": beam_search,
}


@pytest.mark.parametrize("operator", DEFINITIONS)
def test_agrees_with_its_definition(operator, tmp_path):
    assert_agrees(operator, DEFINITIONS[operator], tmp_path)


def search(outputs=1, **changes):
    """A beam search over 8 tokens, with other inputs or attributes."""
    named = {"ids": np.int32([[3, 4]]), "max_length": count(5), "beams": count(2), "returned": count(1)}
    named |= {"decoder": decoder_only(np.random.default_rng(0), 8, 1), "eos_token_id": 1, "pad_token_id": 0}
    named |= changes
    inputs = [named.pop(name, None) for name in WHISPER_INPUTS]
    return Search(inputs, named, opset=1, outputs=outputs, domain=DOMAIN)


def whisper(outputs=1, **changes):
    model = encoder_decoder(np.random.default_rng(0), 8, 1, audio=True)
    return search(outputs, ids=np.ones([1, 3, 4], np.float32), decoder_start_token_id=2, **model, **changes)


def test_logits_past_vocab_size_are_padding(tmp_path):
    greedy = [np.int32([[3, 4]]), count(12), count(12)]
    masked = dataclasses.replace(search(), inputs=[*greedy, None, np.int32([1] * 3 + [0] * 5)])
    case = dataclasses.replace(search(vocab_size=3), inputs=greedy)
    write(tmp_path / "padded", "com.microsoft.GreedySearch", case, greedy_search(masked))
    assert_passes(tmp_path)


def test_sampling_goes_on_where_every_token_is_banned_at_a_low_temperature(tmp_path):
    inputs = [np.int32([[3, 4]]), count(6), None, None, np.zeros(8, np.int32)]
    case = dataclasses.replace(search(top_p=1.0), inputs=inputs)
    colder = dataclasses.replace(case, attributes=case.attributes | {"temperature": 0.5})
    write(tmp_path / "banned", "com.microsoft.Sampling", colder, sampling(case))
    assert_passes(tmp_path)


def test_banned_scores_overflow_at_a_low_temperature(tmp_path):
    case = whisper(3, vocab_mask=np.int32([1] * 7 + [0]), temperature=np.float32([0.5]))
    expected = beam_search(case)
    assert np.isneginf(expected[2][0, ..., 7]).all()
    write(tmp_path / "banned", "com.microsoft.WhisperBeamSearch", case, expected)
    assert_passes(tmp_path)


def decoder_with(name):
    decoder = decoder_only(np.random.default_rng(0), 8, 1)
    decoder.input.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.INT32, [1]))
    return decoder


@pytest.mark.parametrize(
    ("operator", "case", "words"),
    [
        ("BeamSearch", search(max_length=count(2)), "max_length must be more"),
        ("BeamSearch", search(returned=count(3)), "num_return_sequences is 3"),
        ("BeamSearch", search(returned=count(0)), "must be positive"),
        ("BeamSearch", search(3, beams=count(0)), "num_beams is 0"),
        ("BeamSearch", search(beams=count(2**31 - 1), max_length=count(10**4)), "memory"),
        ("BeamSearch", search(ids=np.zeros([1, 0], np.int32)), "must not be empty"),
        ("BeamSearch", search(repetition=np.float32([0])), "repetition_penalty"),
        ("BeamSearch", search(vocab_mask=np.ones(7, np.int32)), "has 8 tokens"),
        ("BeamSearch", search(vocab_size=9), "8 logits"),
        ("BeamSearch", search(prompt=np.int32([[1]])), "decoder_input_ids"),
        ("BeamSearch", search(timestamps=count(1)), "beginning_timestamp_token_id"),
        ("BeamSearch", search(model_type=1), "encoder"),
        ("BeamSearch", search(decoder=decoder_with("other")), "must number 4"),
        ("BeamSearch", search(decoder=decoder_with("past_sequence_length")), "shared cache"),
        ("WhisperBeamSearch", whisper(4), "cross_qk"),
        ("WhisperBeamSearch", whisper(decoder_output_cross_qk=1), "decoder_output_cross_qk"),
        ("WhisperBeamSearch", whisper(timestamps=count(2)), "logits_processor is 2"),
        ("WhisperBeamSearch", whisper(forced=np.int32([[8]])), "extra_decoding_ids"),
        ("Sampling", dataclasses.replace(search(2), inputs=search().inputs[:2]), "filtered_logits"),
        ("NGramRepeatBlock", extension([np.int64([[2]]), np.float32([[0, 0]])], ngram_size=1), "token 2"),
    ],
)
def test_refuses(operator, case, words, tmp_path):
    assert_refused(f"com.microsoft.{operator}", case, words, tmp_path)
