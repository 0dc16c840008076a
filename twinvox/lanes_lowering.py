"""Teach numba the functions of lanes.py. They become LLVM's vectors, which it fits to whatever registers there are."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from twinvox import lanes
from twinvox.lanes import LANES

FAST = ("fast",)  # as in the loops themselves; it lets a product and a sum become one instruction
INDEX = ir.IntType(32)
ALIGNMENT = 4  # bytes: lanes may start at any value
# For each round of a transposition: how far apart the two rows are, and which of their lanes each of them gets.
SHUFFLES = (
    (2, [0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]),
    (1, [0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]),
    (4, [0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]),
)


class LanesType(types.Type):
    def __init__(self, dtype: types.Type, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"lanes({dtype}, {width})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.width))


@dataclass(frozen=True)
class _Call:
    """One call in a loop, whose instructions are being written."""

    context: Any
    builder: ir.IRBuilder
    signature: Any
    values: Sequence[ir.Value]

    def pointer(self, argument: int, width: int, rows_down: int = 0) -> ir.Value:
        """To the lanes at an array and a place, which are this argument and the next."""
        context, builder, (array, place) = self.context, self.builder, self.signature.args[argument : argument + 2]
        given = cgutils.unpack_tuple(builder, self.values[argument + 1])
        indices = [context.cast(builder, index, kind, types.intp) for index, kind in zip(given, place, strict=True)]
        indices[0] = builder.add(indices[0], indices[0].type(rows_down))
        view = context.make_array(array)(context, builder, self.values[argument])
        first = cgutils.get_item_pointer(context, builder, array, view, indices)
        return builder.bitcast(first, context.get_value_type(LanesType(array.dtype, width)).as_pointer())

    def as_lanes(self, argument: int, wanted: LanesType) -> ir.Value:
        """A number is repeated, and flags count as 0 and 1."""
        kind, value, vector = self.signature.args[argument], self.values[argument], self.context.get_value_type(wanted)
        if isinstance(kind, LanesType):
            return value if kind == wanted else self.builder.zext(value, vector)
        number = self.context.cast(self.builder, value, kind, wanted.dtype)
        first = self.builder.insert_element(vector(ir.Undefined), number, INDEX(0))
        return _shuffle(self.builder, first, first, [0] * wanted.width)


Combine = Callable[[ir.IRBuilder, ir.Value, ir.Value], ir.Value]


def _lowers(function: Callable[..., Any], result: Callable[..., Any]) -> Callable[[Callable[[_Call], Any]], None]:
    """`result` takes the arguments' types, and gives the result's, or None if they do not suit."""

    def register(write: Callable[[_Call], Any]) -> None:
        type_callable(function)(lambda _: result)
        lower_builtin(function, types.VarArg(types.Any))(lambda *given: write(_Call(*given)))

    return register


def _shuffle(builder: ir.IRBuilder, left: ir.Value, right: ir.Value, picks: Sequence[int]) -> ir.Value:
    return builder.shuffle_vector(left, right, ir.VectorType(INDEX, len(picks))(list(picks)))


def _lanes_of(dtype: types.Type, width: types.Type) -> LanesType | None:
    return LanesType(dtype, width.literal_value) if isinstance(width, types.IntegerLiteral) else None


def _holds(array: types.Array, dtype: types.Type) -> bool:
    return array.layout == "C" and array.dtype == dtype and dtype in (types.float32, types.int32)


@_lowers(lanes.load, lambda array, place, width: _lanes_of(array.dtype, width) if _holds(array, array.dtype) else None)
def _load(call: _Call) -> ir.Value:
    return call.builder.load(call.pointer(0, call.signature.return_type.width), align=ALIGNMENT)


@_lowers(lanes.store, lambda array, place, given: types.none if _holds(array, given.dtype) else None)
def _store(call: _Call) -> None:
    call.builder.store(call.values[2], call.pointer(0, call.signature.args[2].width), align=ALIGNMENT)


@_lowers(lanes.full, lambda value, width: _lanes_of(value, width))
def _full(call: _Call) -> ir.Value:
    return call.as_lanes(0, call.signature.return_type)


@_lowers(lanes.as_bits, lambda flags: types.uint64)
def _as_bits(call: _Call) -> ir.Value:
    bits = call.builder.bitcast(call.values[0], ir.IntType(call.signature.args[0].width))
    return call.builder.zext(bits, ir.IntType(64))


@_lowers(lanes.lowest_bit, lambda bits: types.int64 if bits == types.uint64 else None)
def _lowest_bit(call: _Call) -> ir.Value:
    return call.builder.cttz(call.values[0], cgutils.true_bit)


def _both_float32(source: types.Array, corner: Any, target: types.Array, to: Any) -> types.Type | None:
    return types.none if _holds(source, types.float32) and _holds(target, types.float32) else None


@_lowers(lanes.transpose_square, _both_float32)
def _transpose_square(call: _Call) -> None:
    rows = [call.builder.load(call.pointer(0, LANES, row), align=ALIGNMENT) for row in range(LANES)]
    for apart, *picks in SHUFFLES:
        for row in (row for row in range(LANES) if not row & apart):
            rows[row], rows[row + apart] = [_shuffle(call.builder, rows[row], rows[row + apart], own) for own in picks]
    for row, column in enumerate(rows):
        call.builder.store(column, call.pointer(2, LANES, row), align=ALIGNMENT)


def _is_whole(vector: ir.Value) -> bool:
    return isinstance(vector.type.element, ir.IntType)


def _add(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.add(left, right) if _is_whole(left) else builder.fadd(left, right, flags=FAST)


def _arithmetic(instruction: str) -> Combine:
    return lambda builder, left, right: getattr(builder, instruction)(left, right, flags=FAST)


def _comparison(sign: str) -> Combine:
    def compare(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
        return (builder.icmp_signed if _is_whole(left) else builder.fcmp_ordered)(sign, left, right)

    return compare


def _choice(sign: str) -> Combine:
    return lambda builder, left, right: builder.select(builder.fcmp_ordered(sign, left, right), left, right)


def _lower_pair(function: Callable[..., Any], combine: Combine, gives_flags: bool = False) -> None:
    """The first of the two that is lanes sets the type. numba's own meaning stays where neither is."""

    def shared(*kinds: types.Type) -> Any:
        return next((kind for kind in kinds if isinstance(kind, LanesType)), None)

    def result(left: types.Type, right: types.Type) -> LanesType | None:
        kind = shared(left, right)
        return LanesType(types.boolean, kind.width) if kind and gives_flags else kind

    def write(*given: Any) -> ir.Value:
        call = _Call(*given)
        return combine(call.builder, *(call.as_lanes(side, shared(*call.signature.args)) for side in (0, 1)))

    type_callable(function)(lambda _: result)
    for kinds in ((LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)):
        lower_builtin(function, *kinds)(write)


def _lower_fold(function: Callable[..., Any], combine: Combine) -> None:
    """The two halves are combined, until one lane is left."""

    @_lowers(function, lambda given: given.dtype)
    def _(call: _Call) -> ir.Value:
        (left,), builder = call.values, call.builder
        while half := left.type.count // 2:
            left = combine(builder, *(_shuffle(builder, left, left, range(at, at + half)) for at in (0, half)))
        return builder.extract_element(left, INDEX(0))


_lower_pair(operator.add, _add)
_lower_pair(operator.iadd, _add)
_lower_pair(operator.sub, _arithmetic("fsub"))
_lower_pair(operator.mul, _arithmetic("fmul"))
_lower_pair(operator.lt, _comparison("<"), gives_flags=True)
_lower_pair(operator.ge, _comparison(">="), gives_flags=True)
_lower_pair(lanes.maximum, _choice(">"))
_lower_fold(lanes.least, _choice("<"))
_lower_fold(lanes.largest, _choice(">"))
_lower_fold(lanes.total, _add)
