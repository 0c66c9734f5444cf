"""ONNX Runtime's searches, over the tiny models of `language_models`."""

from typing import Any

import numpy as np
import onnx

from differential import RUNTIME, Array, Case, Fault, Rng, chance, floats, generator, integer, integers, pick
from differential.extension import DOMAIN, extension, maybe
from differential.language_models import WIDTH, decoder_only, encoder_decoder


class Search(Case):
    """Its subgraphs need the standard's operators."""

    def model(self, operator: str) -> onnx.ModelProto:
        model = super().model(operator)
        model.opset_import.add(domain="", version=17)
        return model


def count(value: int) -> Array:
    return np.array([value], np.int32)


def usually(rng: Rng, array: Array) -> Array | None:
    """For an optional input without which ONNX Runtime refuses a beam search."""
    return array if chance(rng, 0.95) else None


def factor(rng: Rng, low: float, high: float) -> Array | None:
    return maybe(rng, floats(rng, [1], low, high))


def mask(rng: Rng, *sizes: int) -> Array | None:
    return (rng.random(sizes) < 0.85).astype(np.int32) if chance(rng, 0.3) else None


def common_attributes(rng: Rng, vocabulary: int) -> dict[str, Any]:
    end = integer(rng, 0, vocabulary - 1)
    return {
        "eos_token_id": end,
        "pad_token_id": pick(rng, end, 0),
        "no_repeat_ngram_size": pick(rng, None, 0, 1, 2, 3),
        "vocab_size": pick(rng, None, -1, vocabulary),
    }


def text_search(rng: Rng, has_encoder: bool) -> tuple[list[Array | None], dict[str, Any], int]:
    """The inputs of GreedySearch, the attributes that all searches have, and the size of the vocabulary."""
    vocabulary, layers = integer(rng, 7, 12), integer(rng, 1, 2)
    batch, length = integer(rng, 1, 3), integer(rng, 1, 4)
    attributes = common_attributes(rng, vocabulary)
    if has_encoder:
        attributes |= encoder_decoder(rng, vocabulary, layers, audio=False)
        attributes |= {"model_type": 1, "decoder_start_token_id": integer(rng, 0, vocabulary - 1)}
    else:
        attributes["decoder"] = decoder_only(rng, vocabulary, layers)
        attributes["init_decoder"] = decoder_only(rng, vocabulary, layers) if chance(rng) else None
    ids = integers(rng, [batch, length], 0, vocabulary - 1, np.int32)
    ids[0, : integer(rng, 0, length - 1)] = attributes["pad_token_id"]
    longest = (1 if has_encoder else length) + integer(rng, 1, 7)
    lengths = [count(longest), usually(rng, count(pick(rng, integer(rng, 0, longest - 1), longest - 1)))]
    masks = [mask(rng, vocabulary), mask(rng, batch, vocabulary), mask(rng, batch, length)]
    return [ids, *lengths, factor(rng, 0.5, 2), *masks], attributes, vocabulary


def lifts_bans(case: Case) -> bool:
    return bool(case.attribute("filter_value", -np.inf) > -np.inf)


def may_end_early(case: Case) -> bool:
    """min_length does not hold where all tokens are banned, or where the filter lifts the ban."""
    if case.attribute("no_repeat_ngram_size") == 1 or lifts_bans(case):
        return True
    return not case.has_input(2) or case.input(2).item() < case.input(1).item() - 1


UNWRITTEN_TAIL = Fault(
    RUNTIME, "Once every sequence has ended, the rest is padding and not left unwritten.", may_end_early
)


@generator("com.microsoft.GreedySearch", UNWRITTEN_TAIL)
def greedy_search(rng: Rng) -> Case:
    inputs, attributes, _ = text_search(rng, has_encoder=False)
    return Search(inputs, attributes, opset=1, domain=DOMAIN)


@generator(
    "com.microsoft.Sampling",
    UNWRITTEN_TAIL,
    Fault(
        RUNTIME,
        "The presence penalty lowers each token that the mask names, and not the first of all.",
        lambda case: case.has_input(7) and bool(case.attribute("presence_penalty")),
    ),
    Fault(
        RUNTIME,
        "A top_p of 0 keeps the likeliest token.",
        lambda case: not any(case.attribute(name) for name in ("top_p", "min_tokens_to_keep", "custom")),
    ),
    Fault(
        RUNTIME,
        "A top_p of 1 filters nothing.",
        lambda case: case.attribute("top_p") == 1 and lifts_bans(case),
    ),
)
def sampling(rng: Rng) -> Case:
    inputs, attributes, vocabulary = text_search(rng, has_encoder=False)
    case = Search(inputs, attributes, opset=1, domain=DOMAIN)
    presence = integers(rng, [len(case.input(0)), vocabulary], 0, 1, np.int32) if chance(rng, 0.3) else None
    inputs += [presence, maybe(rng, count(integer(rng, 0, 1000)))]
    attributes |= {
        "temperature": pick(rng, None, 0.5, 1.0, 2.0),
        "top_p": pick(rng, None, 0.01, 0.5, 0.7, 0.9, 1.0),
        "filter_value": pick(rng, None, None, -np.inf, -np.inf, -2.0),
        "min_tokens_to_keep": pick(rng, None, 1, 1, 3),
        "custom": pick(rng, None, 0, 1),
        "presence_penalty": pick(rng, None, 0.0, 1.5),
    }
    return case


def with_beams(rng: Rng, inputs: list[Array | None], attributes: dict[str, Any]) -> int:
    """Adds what a beam search has beside a greedy one's inputs and attributes. Returns how many outputs."""
    beams, outputs = integer(rng, 1, 4), integer(rng, 1, 3)
    inputs[3:3] = [count(beams), count(integer(rng, 1, beams)), usually(rng, floats(rng, [1], 0, 2))]
    attributes["early_stopping"] = pick(rng, None, 0, 1)
    if outputs == 3:
        # The scores of the steps after the end are not defined, so there are none.
        assert inputs[1] is not None
        inputs[2] = inputs[1] - 1
    return outputs


OTHER_PROMPTS_SCORES = Fault(
    RUNTIME,
    "Whether a prompt's search is over depends on its own beams, and not on those of an earlier prompt.",
    lambda case: len(case.input(0)) > 1 and not case.attribute("early_stopping") and may_end_early(case),
)


@generator(
    "com.microsoft.BeamSearch",
    OTHER_PROMPTS_SCORES,
    Fault(
        RUNTIME,
        "The logits that the encoder gives choose the first token, even if that is the last too.",
        lambda case: "encoder" in case.attributes and case.input(1).item() == 2,
    ),
)
def beam_search(rng: Rng) -> Case:
    inputs, attributes, _ = text_search(rng, has_encoder=chance(rng))
    outputs = with_beams(rng, inputs, attributes)
    return Search(inputs, attributes, opset=1, outputs=outputs, domain=DOMAIN)


WHISPER_TOKENS = [
    "eos",
    "decoder_start",
    "translate",
    "transcribe",
    "start_of_lm",
    "no_speech",
    "no_timestamps",
    "beginning_timestamp",
]


@generator(
    "com.microsoft.WhisperBeamSearch",
    OTHER_PROMPTS_SCORES,
    Fault(RUNTIME, "extra_decoding_ids continue the prompt.", lambda case: case.has_input(13)),
    Fault(
        RUNTIME, "non_speech_probs are probabilities, and not left unwritten.", lambda case: case.outputs == 5
    ),
)
def whisper_beam_search(rng: Rng) -> Case:
    words, batch, length = integer(rng, 5, 30), integer(rng, 1, 2), integer(rng, 1, 3)
    vocabulary = words + len(WHISPER_TOKENS) + pick(rng, 2, 5, 60)
    attributes = common_attributes(rng, vocabulary) | {"model_type": 2, "pad_token_id": words}
    attributes |= {f"{name}_token_id": words + i for i, name in enumerate(WHISPER_TOKENS)}
    attributes |= encoder_decoder(rng, vocabulary, integer(rng, 1, 2), audio=True)
    longest = length + integer(rng, 2, 7)
    inputs = [floats(rng, [batch, 3, WIDTH]), count(longest), count(integer(rng, 0, longest - 1))]
    optional = [factor(rng, 0.5, 2), mask(rng, vocabulary), mask(rng, batch, vocabulary), None]
    prompt = maybe(rng, integers(rng, [batch, length], 0, vocabulary - 1, np.int32))
    forced = integers(rng, [batch, 2], -2, words - 1, np.int32) if chance(rng, 0.07) else None
    given = [
        *inputs,
        *optional,
        prompt,
        maybe(rng, count(pick(rng, 0, 1, 1))),
        None,
        forced,
        factor(rng, 0.5, 2),
    ]
    outputs = with_beams(rng, given, attributes)
    if chance(rng, 0.1):
        return Search(given, attributes, opset=1, outputs=5, domain=DOMAIN, absent_outputs=range(outputs, 4))
    return Search(given, attributes, opset=1, outputs=outputs, domain=DOMAIN)


@generator("com.microsoft.NGramRepeatBlock")
def ngram_repeat_block(rng: Rng) -> Case:
    batch, vocabulary = integer(rng, 1, 3), integer(rng, 1, 4)
    ids = integers(rng, [batch, integer(rng, 0, 12)], 0, vocabulary - 1)
    return extension([ids, floats(rng, [batch, vocabulary])], ngram_size=integer(rng, 1, 4))
