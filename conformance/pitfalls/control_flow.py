"""If, Loop and Scan."""

import numpy as np

from case_files import model
from pitfalls.case import Case, case, f32, i64, ramp, rand


def doubling_loop(trips: int, limit: int, ran: int) -> Case:
    """Doubles x and records each value; stops after `trips`, or after the iteration numbered `limit`."""
    x = ramp(3)
    m = model(
        """(float[3] x) => (float[3] last, float[?,3] each, int64[?] seen) {
        last, each, seen = Loop(trips, go, x) <body = b (int64 i, bool c, float[3] v)
            => (bool more, float[3] next, float[3] item, int64 number) {
            more = Less(i, limit)  next = Add(v, v)  item = Identity(next)  number = Identity(i) }> }""",
        trips=i64(trips),
        limit=i64(limit),
        go=np.array(True),
    )
    return m, {"x": x}, [x * 2**ran, f32(2 ** np.arange(1, ran + 1)[:, None] * x), i64(range(ran))]


@case
def loop_zero_trips() -> Case:
    """A Loop that never runs must give empty scan outputs (their rank follows the body's declared types)."""
    return doubling_loop(0, 9, ran=0)


@case
def loop_exits_before_constant_trip_count() -> Case:
    """Shape inference takes a constant trip count for the length of the scan output."""
    return doubling_loop(6, 1, ran=2)


@case
def if_captures_removed_noop() -> Case:
    """A no-op Cast is removed although an If branch refers to its output by name."""
    x = rand(3)
    m = model("""(float[3] x, bool c) => (float[3] y) {
        r = Neg(x)  same = Cast<to=1>(r)
        y = If(c) <then_branch = t () => (float[3] a) { a = Add(same, same) },
                   else_branch = e () => (float[3] b) { b = Abs(same) }> }""")
    return m, {"x": x, "c": np.array(True)}, [-2 * x]


@case
def scan_reversed_negative_axis() -> Case:
    """Scan ignores its directions, or fails on a negative axis or on extra scan outputs."""
    x = ramp(2, 4)
    m = model("""(float[2] s0, float[2,4] x) => (float[2] s, float[2,4] sums, float[4,2] negs) {
        s, sums, negs = Scan(s0, x) <num_scan_inputs=1, scan_input_axes=[-1], scan_input_directions=[1],
            scan_output_axes=[-1,0], scan_output_directions=[1,0],
            body = b (float[2] acc, float[2] e) => (float[2] acc2, float[2] o1, float[2] o2) {
                acc2 = Add(acc, e)  o1 = Identity(acc2)  o2 = Neg(e) }> }""")
    back = x[:, ::-1]
    return m, {"s0": f32([0, 0]), "x": x}, [x.sum(1), back.cumsum(1)[:, ::-1], -back.T]
