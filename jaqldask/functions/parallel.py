"""Jobs in the manner of Hadoop. Each is defined as a query, and runs in parallel like one."""

from __future__ import annotations

from collections.abc import Iterable

from jaqldask.errors import JaqlError
from jaqldask.functions.declare import Effect, builtin
from jaqldask.values.context import current_context
from jaqldask.values.numbers import whole
from jaqldask.values.operators import as_array, as_boolean
from jaqldask.values.text import describe
from jaqldask.values.types import Array, Function, Record, Value


def _required(job: Record, name: str) -> Value:
    if job.get(name) is None:
        raise JaqlError(f"the job needs the field {name}")
    return job[name]


def _function(value: Value, name: str) -> Function:
    if not isinstance(value, Function):
        raise JaqlError(f"the job's {name} must be a function, not {describe(value)}")
    return value


def _for_each_input(job: Record, name: str, count: int) -> Array:
    value = job.get(name)
    functions = value if type(value) is list else [value] * count
    if len(functions) != count:
        raise JaqlError(f"the job has {count} inputs, but {len(functions)} functions for {name}")
    return functions


def _mapped(source: str, name: str, function: Function) -> str:
    step = f"expand {name}($)" if function.per_element else f"perPartition({name})"
    return f"read({source}) -> {step}"


@builtin("perPartition")
def per_partition(a: Array, f: Function) -> Array:
    """Calls `f` on each partition's array, and concatenates the results.

    An array in memory is one partition.

    jaql> [1, 2, 3] -> perPartition(fn(rows) [count(rows)])
    [3]
    """
    return as_array(f(a))


@builtin("mapReduce", effects=Effect.ALL)
def map_reduce(job: Record) -> Value:
    """Runs `{input, output, map, combine, reduce}`, and gives `output`.

    `map(partition)` gives `[key, value]` pairs, the optional `combine(key, values)` fewer values,
    and `reduce(key, values)` output elements. Without `reduce` the values are the output. With an
    array of inputs, `map` and `combine` are arrays too, and `reduce` gets an array for each input.

    jaql> mapReduce({input: ['a', 'b', 'a'] -> write(HadoopTemp()), output: HadoopTemp(),
    ....>            map: fn(words) words -> transform [$, 1],
    ....>            reduce: fn(word, ones) [{word, n: sum(ones)}]}) -> read() -> sort by [$.word]
    [{"word": "a", "n": 2}, {"word": "b", "n": 1}]
    """
    sources = _required(job, "input")
    sources = sources if type(sources) is list and type(job.get("map")) is list else [sources]
    maps = _for_each_input(job, "map", len(sources))
    combines = _for_each_input(job, "combine", len(sources))
    variables = {"output": _required(job, "output"), "reduce": job.get("reduce")}
    pairs = []
    for i, (source, mapper, combiner) in enumerate(zip(sources, maps, combines, strict=True)):
        variables |= {f"input{i}": source, f"map{i}": mapper, f"combine{i}": combiner}
        pairs.append(_mapped(f"input{i}", f"map{i}", _function(mapper, "map")))
        if combiner is not None:
            _function(job.get("reduce"), "reduce, which combine needs,")
            pairs[-1] += (
                " -> perPartition(-> group by k = $[0]"
                f" expand (combine{i}(k, $[*][1]) -> transform [k, $]))"
            )
    if variables["reduce"] is None:
        rows = f"union({', '.join(pairs)}) -> transform $[1]"
    else:
        _function(variables["reduce"], "reduce")
        inputs = ", ".join(f"({text}) by k = $[0] as g{i}" for i, text in enumerate(pairs))
        values = ", ".join(f"g{i}[*][1]" for i in range(len(pairs)))
        rows = f"group {inputs} expand reduce(k, {values})"
    return current_context().query(f"{rows} -> write(output)", **variables)


@builtin("mrAggregate", effects=Effect.ALL)
def mr_aggregate(job: Record) -> Value:
    """Runs `{input, output, map, aggregate, final}`, and gives `output`.

    `map` is that of `mapReduce`. `aggregate(key, values)` gives an array of aggregates, and
    `final(key, results)` output elements. In the 2008 form, `init(element)` gives one
    `[key, state]`, `combine(a, b)` merges two states, and `final` gets the key and its state.

    jaql> mrAggregate({input: [1, 2, 3] -> write(HadoopTemp()), output: HadoopTemp(),
    ....>              map: fn(ns) ns -> transform [null, $],
    ....>              aggregate: fn(key, ns) [sum(ns), max(ns)],
    ....>              final: fn(key, results) [results]}) -> read()
    [[6, 3]]
    """
    first, second = ("init", "combine") if "init" in job else ("map", "aggregate")
    start, fold, last = (_function(_required(job, name), name) for name in (first, second, "final"))
    if first == "init":
        pairs, state = "read(input) -> transform start($)", "combine($[*][1], fold)"
    else:
        pairs, state = _mapped("input", "start", start), "fold(k, $[*][1])"
    return current_context().query(
        f"{pairs} -> group by k = $[0] expand last(k, {state}) -> write(output)",
        input=_required(job, "input"),
        output=_required(job, "output"),
        start=start,
        fold=fold,
        last=last,
    )


@builtin("foldPartitions")
def fold_partitions(partitions: Iterable[Value], init: Value, f: Function) -> Value:
    """Passes a state through `f(partition, state)` for each of an array of arrays, in order.

    jaql> foldPartitions([[1, 2], [3]], 0, fn(rows, total) total + sum(rows))
    6
    """
    for partition in partitions:
        init = f(partition, init)
    return init


@builtin("chainedMap", effects=Effect.ALL)
def chained_map(job: Record) -> Value:
    """With `{input, init, map}`, the state after `map(partition, state)` on each partition in turn.

    jaql> chainedMap({input: [1, 2, 3] -> write(HadoopTemp()), init: 10,
    ....>             map: fn(rows, total) total + sum(rows)})
    16
    """
    return current_context().query(
        "read(input) -> perPartition(fn(rows) if (exists(rows)) [rows])"
        " -> foldPartitions(init, map)",
        input=_required(job, "input"),
        init=job.get("init"),
        map=_function(job.get("map"), "map"),
    )


@builtin("buildModel", effects=Effect.ALL)
def build_model(job: Record) -> Record:
    """Improves a model in rounds, with `{input, initial, partial, combine, done, maxIterations}`.

    A round is `combine([partial(partition, old) for each partition], old)`. Rounds go on until
    `done(old, new)`, 10 at most by default. Gives `{converged, iterations, model}`, and
    `oldModel` if it did not converge.

    jaql> buildModel({input: [1, 2, 3] -> write(HadoopTemp()), initial: 0,
    ....>             partial: fn(rows, old) max(rows), combine: fn(parts, old) max(parts),
    ....>             done: fn(old, new) old == new})
    {"converged": true, "iterations": 2, "model": 3}
    """
    partial, combine, done = (_function(job.get(n), n) for n in ("partial", "combine", "done"))
    limit = 10 if job.get("maxIterations") is None else whole(job["maxIterations"], "maxIterations")
    old, new = None, job.get("initial")
    for iteration in range(1, limit + 1):
        parts = current_context().query(
            "read(input) -> perPartition(fn(rows) [part(rows, model)])",
            input=_required(job, "input"),
            part=partial,
            model=new,
        )
        old, new = new, combine(parts, new)
        if as_boolean(done(old, new)):
            return {"converged": True, "iterations": iteration, "model": new}
    return {"converged": False, "iterations": max(limit, 0), "model": new, "oldModel": old}
