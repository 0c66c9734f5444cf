"""LinearAttention."""

from differential import Case, Rng, chance, floats, generator, pick, shape


@generator("LinearAttention")
def linear_attention(rng: Rng) -> Case:
    batch, length = shape(rng, 2, high=4)
    key_heads, group, size, value_size = shape(rng, 4, high=3, empty=0)
    rule = pick(rng, "linear", "gated", "delta", "gated_delta")
    inputs = [
        floats(rng, [batch, length, key_heads * group * size]),
        floats(rng, [batch, length, key_heads * size]),
        floats(rng, [batch, length, key_heads * value_size]),
        floats(rng, [batch, key_heads, size, value_size]) if chance(rng) else None,
        floats(rng, [batch, length, key_heads * pick(rng, 1, size)], -1, 0) if "gated" in rule else None,
        floats(rng, [batch, length, pick(rng, 1, key_heads)], 0, 1) if "delta" in rule else None,
    ]
    attributes = {
        "q_num_heads": key_heads * group,
        "kv_num_heads": key_heads,
        "update_rule": rule,
        "scale": pick(rng, None, 0.3),
    }
    return Case(inputs, attributes, opset=27, outputs=2)
