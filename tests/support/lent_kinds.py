"""Records whose calls pass or give generators, context managers and awaitables.

Each has what stands before solve; the checks; fixed; and other repairs, right and wrong.
"""

READER = (
    "def solve(log):\n    try: yield from (1, 2, 3)\n    finally: log.append('closed')",
    "def rows(log):\n    try: yield from (1, 2, 3)\n    finally: log.append('closed')\n"
    "def solve(log): return map(int, rows(log))",
    "def solve(log):\n    yield from (1, 2, 3)\n    log.append('closed')",
)
SOURCE = "def rows(log):\n    try: yield from (N, 2, 3)\n    finally: log.append('closed')\n"
ASYNC_SOURCE = (
    "async def rows(log):\n    try:\n        for x in (N, 2, 3): yield await asyncio.sleep(0, x)\n"
    "    finally: log.append('closed')\n"
)
ASYNCIO = "import asyncio, contextlib, inspect"

GENERATORS = {
    "a generator that is dropped": (
        "import gc",
        "log = []\nfor x in solve(log): break\ncheck('break', log[:], ['closed'])\n"
        "g = solve(log); next(g); check('held', log[:], ['closed']); del g\n"
        "ring = [solve(log)]; ring.append(ring); next(ring[0]); del ring; gc.collect()\n"
        "check('dropped', log, ['closed'] * 3)",
        *READER,
    ),
    "a generator that is thrown what is no Exception": (
        "",
        "class Halt(BaseException): pass\ndef thrown(error):\n    log = []; g = solve(log); next(g)\n"
        "    try: g.throw(error)\n    except BaseException as back: return [back is error, log]\n"
        "errors = [GeneratorExit(), KeyboardInterrupt(), SystemExit(0), Halt()]\n"
        "check('a', list(map(thrown, errors)), [[True, ['closed']]] * 4)",
        READER[0],
        READER[2],
        "def solve(log):\n    try: yield 1\n    except BaseException: log.append('closed')",
    ),
    "a generator that has begun, and will not close": (
        "",
        "g = solve(); got = [g.send(N)]\ntry: g.close()\nexcept RuntimeError: got.append(next(g, 'end'))\n"
        "check('a', got, [N, 'end'])",
        "def echo():\n    try: yield (yield)\n    except GeneratorExit: yield\n"
        "def solve():\n    g = echo(); next(g)\n    return g",
    ),
    "a generator of the script's that solve closes or drops": (
        "import contextlib",
        f"{SOURCE}log = []; g = rows(log)\ncheck('closed', [solve(g, 1), log[:]], [[N], ['closed']])\n"
        "g = rows(log)\ncheck('unstarted', [solve(g, 0), list(g)], [[], []])\n"
        "g = rows(log)\ncheck('kept', [solve(g, None), next(g)], [N, 2]); g.close()\n"
        "check('dropped', [solve(rows(log), None), log], [N, ['closed'] * 3])",
        "def solve(g, n):\n    if n is None: return next(g)\n"
        "    with contextlib.closing(g): return [next(g) for _ in range(n)]",
        "def solve(g, n): return next(g) if n is None else [next(g) for _ in range(n)]",
    ),
    "a context manager": (
        "import contextlib",
        "log = []\nwith solve(log) as x: log.append(x)\nwith solve(log): raise KeyError(N)\n"
        "try:\n    with solve(log): raise OSError\nexcept OSError: log.append('out')\n"
        "check('a', log, [7, 'end', N, 'end', 'end', 'out'])",
        "@contextlib.contextmanager\ndef solve(log):\n    try: yield 7\n"
        "    except KeyError as error: log += error.args\n    finally: log.append('end')",
        "class Guard:\n    def __init__(self, log): self.log = log\n    def __enter__(self): return 7\n"
        "    def __exit__(self, kind, error, _):\n"
        "        self.log += [*(error.args if kind else ()), 'end']\n        return kind is KeyError\n"
        "def solve(log): return Guard(log)",
        "def solve(log): return contextlib.nullcontext(7)",
    ),
    "a context manager of the script's": (
        "import contextlib",
        "log = []\n@contextlib.contextmanager\ndef opened():\n    try: yield N\n"
        "    except KeyError: log.append('undone')\ncheck('a', [solve(opened), log], [N, ['undone']])",
        "def solve(opened):\n    with opened() as x: raise KeyError\n    return x",
        "def solve(opened):\n    with opened() as x: return x",
    ),
    "an iterable and an iterator of the repair's own": (
        "",
        "r = solve(N); check('a', [list(r), list(r), len(r)], [[N], [N], 1])\n"
        "g = iter(r); g.close(); check('b', list(g), [])",
        "class Rows:\n    def __init__(self, x): self.x = x\n    def __len__(self): return 1\n"
        "    def __iter__(self): yield self.x\ndef solve(x): return Rows(x)",
        "class Walk:\n    def __init__(self, x): self.left = [x]\n    def __iter__(self): return self\n"
        "    def close(self): self.left = []\n    def __next__(self):\n"
        "        if not self.left: raise StopIteration\n        return self.left.pop()\n"
        "def solve(x):\n"
        "    return type('R', (), {'__iter__': lambda _: Walk(x), '__len__': lambda _: 1})()",
    ),
    "an exit that the checks expect": (
        "import sys",
        "try: solve(N)\nexcept SystemExit as end: check('a', end.code, N)",
        "def solve(x): sys.exit(x)",
        "def solve(x): sys.exit(0)",
    ),
}

AWAITABLES = {
    "a coroutine that raises, and changes its argument": (
        ASYNCIO,
        "rows = []\ncheck('a', [asyncio.run(solve(rows, N)), rows], [N, [N]])\n"
        "try: asyncio.run(solve(rows, 0))\nexcept ValueError as error: check('b', error.args, (0,))",
        "async def solve(rows, x):\n    await asyncio.sleep(0.001)\n    if not x: raise ValueError(x)\n"
        "    rows.append(x)\n    return x",
        "def work(rows, x):\n    if not x: raise ValueError(x)\n    rows.append(x)\n    return x\n"
        "async def solve(rows, x): return await asyncio.to_thread(work, rows, x)",
        "async def solve(rows, x): return x",
        "def solve(rows, x): return x",
    ),
    "a coroutine that is driven by hand": (
        "import types\n@types.coroutine\ndef pause(x): return (yield x)",
        "c = solve(N); got = [c.send(None)]\ntry: c.send(3)\n"
        "except StopIteration as end: check('a', [*got, end.value], [N, 3])",
        "async def solve(x): return await pause(x)",
        "async def solve(x): return await pause(x) + 1",
    ),
    "coroutines that take turns": (
        ASYNCIO,
        "log = []\nasync def own():\n    for i in range(4): log.append(await asyncio.sleep(0, i))\n"
        "async def main(): await asyncio.gather(solve(log, 'a'), own(), solve(log, 'b'))\n"
        "asyncio.run(main())\ncheck('a', log, ['a', 'b', 0, 1, 'A', 2, 'B', 3])",
        "async def solve(log, x):\n    log.append(x)\n    await asyncio.create_task(asyncio.sleep(0))\n"
        "    log.append(x.upper())",
        "async def solve(log, x):\n    log.append(x)\n    await asyncio.sleep(0)\n    log.append(x.upper())",
    ),
    "async callbacks, a few at a time": (
        ASYNCIO,
        "busy, most = [], []\nasync def fetch(x):\n    busy.append(x); most.append(len(busy))\n"
        "    await asyncio.sleep(0.01); busy.remove(x)\n    return x * N\n"
        "check('a', [asyncio.run(solve(fetch, [1, 2, 3])), max(most)], [[N, 2 * N, 3 * N], 2])",
        "async def solve(f, xs):\n    gate = asyncio.Semaphore(2)\n    async def one(x):\n"
        "        async with gate: return await f(x)\n    return await asyncio.gather(*map(one, xs))",
        "async def solve(f, xs):\n    assert inspect.iscoroutinefunction(f)\n"
        "    async with asyncio.TaskGroup() as group: tasks = [group.create_task(f(x)) for x in xs[:2]]\n"
        "    return [task.result() for task in tasks] + [await f(xs[2])]",
        "async def solve(f, xs):\n    return await asyncio.gather(*map(f, xs))",
    ),
    "a coroutine that is cancelled": (
        ASYNCIO,
        "log = []\nasync def main():\n    task = asyncio.create_task(solve(log)); await asyncio.sleep(0)\n"
        "    task.cancel(); await asyncio.wait([task])\n    return task.cancelled()\n"
        "check('a', [asyncio.run(main()), log], [True, ['undone']])",
        "async def solve(log):\n    try: await asyncio.sleep(60)\n"
        "    finally: log.append(await asyncio.sleep(0.001, 'undone'))",
        "async def solve(log):\n    try: await asyncio.Event().wait()\n"
        "    except asyncio.CancelledError: log.append('undone')",
    ),
    "a timeout that cancels what the script passed": (
        ASYNCIO,
        "log = []\nasync def slow():\n    try: await asyncio.sleep(60)\n    finally: log.append(N)\n"
        "check('a', [asyncio.run(solve(slow())), log], ['late', [N]])",
        "async def solve(job):\n    try: await asyncio.wait_for(job, 0.02)\n"
        "    except asyncio.TimeoutError: return 'late'",
        "async def solve(job):\n    try:\n        async with asyncio.timeout(0.01): await job\n"
        "    except TimeoutError: return 'late'",
        "async def solve(job):\n    job.close()\n    return 'late'",
    ),
    "async generators, both ways": (
        ASYNCIO,
        f"{ASYNC_SOURCE}log = []\nasync def main():\n    got = [x async for x in solve(rows(log))]\n"
        "    g = solve(rows(log)); got += [await anext(g), inspect.isasyncgen(g)]; await g.aclose()\n"
        "    return [*got, log[:]]\n"
        "check('a', asyncio.run(main()), [-N, -2, -3, -N, True, ['closed'] * 2])",
        "async def solve(rows):\n    async with contextlib.aclosing(rows):\n"
        "        async for x in rows: yield -x",
        "async def solve(rows):\n    async for x in rows: yield -x",
    ),
    "an async generator that is left unfinished": (
        ASYNCIO,
        "log = []\nasync def main():\n    async for x in solve(log): break\n    await asyncio.sleep(0.01)\n"
        "asyncio.run(main()); check('a', log, ['closed'])",
        "async def solve(log):\n    try: yield 1\n    finally: log.append(await asyncio.sleep(0, 'closed'))",
        "async def solve(log):\n    yield 1\n    log.append('closed')",
    ),
    "an async context manager": (
        ASYNCIO,
        "log = []\nasync def main():\n    async with solve(log) as x: raise KeyError(x)\n"
        "asyncio.run(main()); check('a', log, [7])",
        "@contextlib.asynccontextmanager\nasync def solve(log):\n    try: yield await asyncio.sleep(0, 7)\n"
        "    except KeyError as error: log += error.args",
    ),
    "a queue, an event and a future of the script's, and a task of the repair's": (
        ASYNCIO,
        "async def main():\n"
        "    queue, go, future = asyncio.Queue(), asyncio.Event(), asyncio.Future()\n"
        "    task = solve(queue, go, future); await asyncio.sleep(0); early = task.done()\n"
        "    go.set(); await queue.put(N); future.set_result(1)\n"
        "    return [early, await task, task.result(), queue.empty()]\n"
        "check('a', asyncio.run(main()), [False, N + 1, N + 1, True])",
        "async def work(queue, go, future):\n    await go.wait()\n"
        "    return await queue.get() + await future\n"
        "def solve(*parts): return asyncio.create_task(work(*parts))",
        "async def work(queue, go, future):\n    await asyncio.wait([future])\n"
        "    return queue.get_nowait() + future.result()\n"
        "def solve(*parts): return asyncio.ensure_future(work(*parts))",
    ),
    "a loop of the repair's own, and a thread that calls back": (
        ASYNCIO,
        "async def fetch(x): return await asyncio.wait_for(asyncio.sleep(0.001, x), 60)\n"
        "check('a', solve(fetch, lambda x: x * N), [N, 2 * N])",
        "async def main(f, g): return [g(x) for x in await asyncio.gather(f(1), f(2))]\n"
        "def solve(f, g): return asyncio.run(main(f, g))",
        "async def main(f, g): return [await asyncio.to_thread(g, await f(x)) for x in (1, 2)]\n"
        "def solve(f, g): return asyncio.run(main(f, g))",
    ),
    "threads that call back while the script's loop runs": (
        ASYNCIO,
        "check('a', asyncio.run(solve(lambda x: x * N)), [N, 2 * N])",
        "async def solve(f): return [f(1), f(2)]",
        "async def solve(f): return await asyncio.gather(*(asyncio.to_thread(f, x) for x in (1, 2)))",
    ),
    "a script that ends inside its own task": (
        ASYNCIO,
        "async def main():\n    check('a', await solve(N), N)\n    check('mended', solve(ask=True), 'yes')\n"
        "    passed = all(item['passed'] for item in observations)\n"
        "    print(json.dumps({'observations': observations, 'passed': passed}))\n"
        "    raise SystemExit(not passed)\nasyncio.run(main())",
        "async def solve(x): return await asyncio.sleep(0.001, x)",
        "async def solve(x): raise SystemExit(3)",
    ),
}
