"""Which keys a query sees."""

from case_files import Array, model
from pitfalls.case import ROUNDED, Case, case_with, i32, rand
from pitfalls.oracles import attend, from_heads


def group_query(
    attributes: str,
    q: Array,
    k: Array,
    v: Array,
    past_k: Array,
    past_v: Array,
    totals: list[int],
    expected: list[Array],
) -> Case:
    """Four query heads on two key heads, of size 16.

    `totals` counts each sequence's tokens after the step.
    """
    feeds = {
        "q": q,
        "k": k,
        "v": v,
        "past_k": past_k,
        "past_v": past_v,
        "last": i32(totals) - 1,
        "total": i32(max(totals)),
    }
    m = model(f"""(float[B,S,64] q, float[B,N,32] k, float[B,N,32] v, float[B,2,P,16] past_k,
        float[B,2,P,16] past_v,
                   int32[B] last, int32 total)
        => (float[B,S,64] y, float[B,2,T,16] new_k, float[B,2,T,16] new_v) {{
        y, new_k, new_v = com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2{attributes}>(
            q, k, v, past_k, past_v, last, total) }}""")
    return m, feeds, [from_heads(expected[0]), *expected[1:]]


@case_with(ROUNDED)
def gqa_not_causal() -> Case:
    """With causal=0 each token sees those after it too."""
    q, k, v = rand(1, 4, 5, 16), rand(1, 2, 5, 16), rand(1, 2, 5, 16)
    return group_query(
        ", causal=0",
        from_heads(q),
        from_heads(k),
        from_heads(v),
        k[:, :, :0],
        v[:, :, :0],
        [5],
        [attend(q, k, v), k, v],
    )


@case_with(ROUNDED)
def gqa_borrowed_cache() -> Case:
    """A layer that shares another's cache has empty keys and values: the past already holds this token."""
    q, k, v = rand(1, 4, 1, 16), rand(1, 2, 6, 16), rand(1, 2, 6, 16)
    return group_query("", from_heads(q), rand(1, 0, 32), rand(1, 0, 32), k, v, [6], [attend(q, k, v), k, v])


@case_with(ROUNDED)
def mha_unidirectional_single_query() -> Case:
    """In ONNX Runtime's MultiHeadAttention a single query is the newest token, and sees every key."""
    q, k, v = rand(1, 2, 1, 8), rand(1, 2, 5, 8), rand(1, 2, 5, 8)
    m = model("""(float[1,1,16] q, float[1,5,16] k, float[1,5,16] v) => (float[1,1,16] y) {
        y = com.microsoft.MultiHeadAttention<num_heads=2, unidirectional=1>(q, k, v) }""")
    return m, {"q": from_heads(q), "k": from_heads(k), "v": from_heads(v)}, [from_heads(attend(q, k, v))]


@case_with(ROUNDED)
def attention_causal_single_query_no_cache() -> Case:
    """In the standard's Attention, without a cache, a single causal query sees only the first key."""
    q, k, v = rand(1, 2, 1, 8), rand(1, 2, 5, 8), rand(1, 2, 5, 8)
    m = model(
        """(float[1,2,1,8] q, float[1,2,5,8] k, float[1,2,5,8] v) => (float[1,2,1,8] y) {
        y = Attention<is_causal=1>(q, k, v) }""",
        23,
    )
    return m, {"q": q, "k": k, "v": v}, [v[:, :, :1]]
