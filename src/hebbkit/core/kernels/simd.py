"""A short vector of floats for kernels, which LLVM maps onto the processor's registers.

Numba vectorises simple loops by itself, but it cannot keep a tile of sums in registers or turn a
comparison into a bit mask, and a fast winner search needs both. Only portable LLVM operations are
used here, so the same kernels compile for AVX-512, AVX2 and NEON.

Loads and stores take a flat index into a C-contiguous array and check no bounds. Vectors support
``+``, ``-``, ``*`` and ``/`` with another vector of the same type.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

_FEATURES = numba.config.CPU_FEATURES
_FEATURES = get_host_cpu_features() if _FEATURES is None else _FEATURES
_WIDE = "+avx512f" in _FEATURES

LANES = 32 if _WIDE else 16
"""Numbers per vector: two registers of float32, so that six vectors of sums fit with room left."""

_I32, _I64 = ir.IntType(32), ir.IntType(64)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.llvm = ir.VectorType(
            ir.FloatType() if dtype == types.float32 else ir.DoubleType(), LANES
        )
        super().__init__(f"Vector({dtype})")


register_model(_Vector)(lambda manager, vector: models.PrimitiveModel(manager, vector, vector.llvm))


class _Emitter:
    """Builds the instructions of one operation."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder = context, builder
        self.types, self.result = signature.args, signature.return_type

    def call(self, name: str, returns: Any, *arguments: Any, **options: Any) -> Any:
        """Call an LLVM intrinsic. ``{}`` in its name stands for the first operand's type."""
        bits = self.types[0].dtype.bitwidth
        prototype = ir.FunctionType(returns, [argument.type for argument in arguments])
        full_name = "llvm." + name.format(f"v{LANES}f{bits}")
        function = cgutils.get_or_insert_function(self.builder.module, prototype, full_name)
        return self.builder.call(function, arguments, **options)

    def address(self, array: Any, index: Any) -> Any:
        data = self.context.make_array(self.types[0])(self.context, self.builder, array).data
        pointer = _Vector(self.types[0].dtype).llvm.as_pointer()
        return self.builder.bitcast(self.builder.gep(data, [index]), pointer)

    def repeat(self, scalar: Any) -> Any:
        blank = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
        first = self.builder.insert_element(blank, scalar, _I32(0))
        return self.builder.shuffle_vector(first, blank, ir.VectorType(_I32, LANES)(None))

    def first_lanes(self, count: Any) -> Any:
        """A mask of `count` lanes, which must be no more than there are."""
        numbers = ir.VectorType(_I32, LANES)(list(range(LANES)))
        return self.builder.icmp_signed("<", numbers, self.repeat(self.builder.trunc(count, _I32)))

    def whole_or_masked(
        self, count: Any, whole: Callable[[], Any], masked: Callable[[Any], Any]
    ) -> Any:
        """Use a mask only for a part of a vector, since before AVX-512 masks are slow."""
        build = self.builder
        outcomes = []
        with build.if_else(build.icmp_signed(">=", count, _I64(LANES))) as (then, otherwise):
            with then:
                outcomes.append((whole(), build.block))
            with otherwise:
                outcomes.append((masked(self.first_lanes(count)), build.block))
        if self.result == types.none:
            return None
        result = build.phi(self.result.llvm)
        for value, block in outcomes:
            result.add_incoming(value, block)
        return result

    def lesser(self, a: Any, b: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered("<", a, b), a, b)

    def zipped(self, a: Any, b: Any, first: int) -> Any:
        picks = [first + lane // 2 + lane % 2 * LANES for lane in range(LANES)]
        return self.builder.shuffle_vector(a, b, ir.VectorType(_I32, LANES)(picks))

    def fold(self, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
        while (half := vector.type.count // 2) > 0:
            picks = (list(range(half)), list(range(half, 2 * half)))
            halves = (ir.VectorType(_I32, half)(pick) for pick in picks)
            vector = combine(*(self.builder.shuffle_vector(vector, vector, h) for h in halves))
        return self.builder.extract_element(vector, _I32(0))


def _operation(returns: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make an emitting function callable from kernels. `returns` maps argument types to its own."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(_Emitter(context, builder, signature), *values)

        # Numba reads the number of arguments from the typing function's own signature.
        typers = {
            1: lambda _, a: (returns(a)(a), generate),
            2: lambda _, a, b: (returns(a)(a, b), generate),
            3: lambda _, a, b, c: (returns(a)(a, b, c), generate),
            4: lambda _, a, b, c, d: (returns(a)(a, b, c, d), generate),
        }
        return intrinsic(typers[emit.__code__.co_argcount - 1])

    return define


_gives_vector = _operation(lambda first: _Vector(getattr(first, "dtype", first)))
_gives_number = _operation(lambda vector: vector.dtype)
_gives_integer = _operation(lambda _: types.int64)
_gives_nothing = _operation(lambda _: types.none)


@_gives_vector
def load(e: _Emitter, array: Any, index: Any) -> Any:
    """The `LANES` numbers from `index` on."""
    return e.builder.load(e.address(array, index), align=1, typ=e.result.llvm)


@_gives_vector
def load_first(e: _Emitter, array: Any, index: Any, count: Any) -> Any:
    """At most `count` numbers from `index` on, then zeros. Nothing past them is read."""
    address = e.address(array, index)
    vector = e.result.llvm
    return e.whole_or_masked(
        count,
        lambda: e.builder.load(address, align=1, typ=vector),
        lambda mask: e.call("masked.load.{}.p0", vector, address, _I32(1), mask, vector(None)),
    )


@_gives_nothing
def store(e: _Emitter, array: Any, index: Any, vector: Any) -> None:
    """Write a vector, which must have the array's type, from `index` on."""
    e.builder.store(vector, e.address(array, index), align=1)


@_gives_nothing
def store_first(e: _Emitter, array: Any, index: Any, vector: Any, count: Any) -> None:
    """Write at most `count` numbers of a vector."""
    address = e.address(array, index)
    e.whole_or_masked(
        count,
        lambda: e.builder.store(vector, address, align=1),
        lambda mask: e.call("masked.store.{}.p0", ir.VoidType(), vector, address, _I32(1), mask),
    )


@_gives_nothing
def prefetch(e: _Emitter, array: Any, index: Any) -> None:
    """Start bringing the cache line at `index` from memory. Any index is safe."""
    arguments = e.address(array, index), _I32(0), _I32(2), _I32(1)  # read, keep in level 2, data
    e.call("prefetch.p0", ir.VoidType(), *arguments)


@_gives_vector
def splat(e: _Emitter, number: Any) -> Any:
    """One number in every lane."""
    return e.repeat(number)


@_gives_vector
def zeros(e: _Emitter, like: Any) -> Any:
    """Zeros of the type of an array or vector."""
    return e.result.llvm(None)


@_operation(lambda _: _Vector(types.float32))
def single(e: _Emitter, vector: Any) -> Any:
    """The vector in float32."""
    return e.builder.fptrunc(vector, e.result.llvm) if e.types[0] != e.result else vector


@_operation(lambda _: _Vector(types.float64))
def double(e: _Emitter, vector: Any) -> Any:
    """The vector in float64."""
    return e.builder.fpext(vector, e.result.llvm) if e.types[0] != e.result else vector


@_gives_vector
def like(e: _Emitter, array: Any, vector: Any) -> Any:
    """A float64 vector in the type of an array."""
    return e.builder.fptrunc(vector, e.result.llvm) if e.types[1] != e.result else vector


@_gives_vector
def fma(e: _Emitter, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c``, in one instruction where the processor has it."""
    return e.call("fmuladd.{}", a.type, a, b, c)


@_gives_vector
def minimum(e: _Emitter, a: Any, b: Any) -> Any:
    """The lesser in each lane, or `b` where either is NaN."""
    # The fence keeps LLVM from making a slow masked store of a minimum that replaces an operand.
    least = e.lesser(a, b)
    return e.call("arithmetic.fence.{}", a.type, least) if "+avx" in _FEATURES else least


@_gives_vector
def maximum(e: _Emitter, a: Any, b: Any) -> Any:
    """The greater in each lane."""
    return e.builder.select(e.builder.fcmp_ordered(">", a, b), a, b)


@_gives_vector
def if_nan(e: _Emitter, vector: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where `vector` is NaN, and `otherwise` in the rest."""
    return e.builder.select(e.builder.fcmp_unordered("uno", vector, vector), then, otherwise)


@_gives_vector
def if_less(e: _Emitter, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where ``a < b``, and `otherwise` in the rest."""
    return e.builder.select(e.builder.fcmp_ordered("<", a, b), then, otherwise)


@_gives_vector
def zip_low(e: _Emitter, a: Any, b: Any) -> Any:
    """The first halves of two vectors, interleaved."""
    return e.zipped(a, b, 0)


@_gives_vector
def zip_high(e: _Emitter, a: Any, b: Any) -> Any:
    """The second halves of two vectors, interleaved."""
    return e.zipped(a, b, LANES // 2)


@_gives_vector
def absolute(e: _Emitter, vector: Any) -> Any:
    """The size of each lane."""
    return e.call("fabs.{}", vector.type, vector)


@_gives_vector
def root(e: _Emitter, vector: Any) -> Any:
    """The square root of each lane."""
    return e.call("sqrt.{}", vector.type, vector)


@_gives_number
def total(e: _Emitter, vector: Any) -> Any:
    """The sum of the lanes."""
    return e.fold(vector, e.builder.fadd)


@_gives_number
def smallest(e: _Emitter, vector: Any) -> Any:
    """The least of the lanes."""
    return e.fold(vector, e.lesser)


@_gives_integer
def at_most(e: _Emitter, a: Any, b: Any) -> Any:
    """A mask with bit i set where ``a[i] <= b[i]``."""
    bits = e.builder.bitcast(e.builder.fcmp_ordered("<=", a, b), ir.IntType(LANES))
    return e.builder.zext(bits, _I64)


@_gives_integer
def lowest_bit(e: _Emitter, mask: Any) -> Any:
    """The position of the lowest set bit of a mask that is not zero."""
    return e.builder.cttz(mask, ir.IntType(1)(1))


def _arithmetic(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    apply = _gives_vector(lambda e, a, b: getattr(e.builder, instruction)(a, b))

    def implement(a, b):  # type: ignore[no-untyped-def]  # Numba compares annotations.
        return (lambda a, b: apply(a, b)) if isinstance(a, _Vector) and a == b else None

    overload(symbol, jit_options={"forceinline": True})(implement)


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")
