"""Signals, and memory over a long life."""

import sys

import pytest

# The program itself asks for the signal, so that it comes while the loop runs.
LOOP = """
        import os, signal, threading
        # A shell's background jobs start with the signal ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        interrupt = lambda: os.kill(os.getpid(), signal.SIGINT)

        @jax.jit
        def spin(limit, x):
            jax.debug.callback(lambda: threading.Timer(0.05, interrupt).start())
            return jax.lax.while_loop(lambda s: s[0] != limit, lambda s: (s[0] + 2, jnp.sin(s[1])), (0, x))[0]
"""


def test_ctrl_c_stops_an_endless_loop(script):
    code = """
        for _ in range(3):
            try: spin(1, 1.0)
            except KeyboardInterrupt: print("stopped", jnp.arange(3).sum())
            # A notebook does this before each cell.
            signal.signal(signal.SIGINT, signal.default_int_handler)
    """
    assert script(LOOP + code) == ["stopped 3"] * 3


def test_ctrl_c_stops_a_nested_loop_with_no_callback(script):
    code = """
        endless = jax.jit(lambda x: jax.lax.while_loop(lambda x: x < 2, jnp.sin, x))
        compiled = jax.jit(lambda x: jax.lax.cond(x > 0, endless, jnp.cos, x)).lower(1.0).compile()
        compiled(3.0)
        try:
            threading.Timer(0.5, interrupt).start()
            compiled(1.0)
        except KeyboardInterrupt: print("stopped", compiled(3.0))
    """
    assert script(LOOP + code) == ["stopped 3.0"]


def test_ctrl_c_in_a_callback_is_still_an_interrupt(script):
    code = """
        try: jax.jit(lambda: jax.debug.callback(lambda: (interrupt(), threading.Event().wait())))()
        except KeyboardInterrupt: print("stopped", jnp.arange(3).sum())
    """
    assert script(LOOP + code, quiet=False) == ["stopped 3"]


def test_a_program_that_handles_the_signal_gets_its_results(script):
    code = """
        jnp.ones(2).block_until_ready()
        signal.signal(signal.SIGINT, lambda *_: print("noted"))
        step = lambda i, total: (jax.debug.callback(interrupt), total + i)[1]
        print(jax.lax.fori_loop(0, jnp.int32(2), step, 5))
    """
    assert script(LOOP + code) == ["noted", "noted", "6"]


def test_a_later_handler_may_pass_the_signal_on(script):
    code = """
        import faulthandler, time
        endless = jax.jit(lambda x: jax.lax.while_loop(lambda x: x < 2, jnp.sin, x))
        endless(3.0)
        # Its dump of the timer's thread, which is ending, can crash.
        faulthandler.register(signal.SIGINT, open(os.devnull, "w"), all_threads=False, chain=True)
        time.sleep(0.01)
        try: spin(1, 1.0)
        except KeyboardInterrupt: print("stopped")
    """
    assert script(LOOP + code) == ["stopped"]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_stays_flat(script):
    code = """
        import gc
        from jaxlib import xla_client

        def use():
            gc.collect()
            with open("/proc/self/maps") as maps, open("/proc/self/statm") as statm:
                spans = [line.split()[0].split("-") for line in maps if "x" in line.split()[1]]
                return np.array([int(statm.read().split()[1]) * 4096, sum(int(b, 16) - int(a, 16) for a, b in spans)])

        def round_of(work, count):
            before = use()
            for _ in range(count): work()
            return use() - before

        # The allocator takes a while to settle, but a leak shows in every round.
        def growth(work, count):
            print(*np.min([round_of(work, count) for _ in range(3)], axis=0))

        f, x, (device,) = jax.jit(lambda x: x * 2 + 1), jnp.ones(100), jax.devices()
        text, options, host = f.lower(x).as_text(), xla_client.CompileOptions(), np.ones(100, np.float32)
        growth(lambda: np.asarray(f(host)), 100_000)
        growth(lambda: device.client.compile_and_load(text, [device], options).execute_sharded([x]), 2_000)
    """
    for line in script(code):
        resident, executable = map(int, line.split())
        assert resident < 1 << 20 and executable < 1 << 16, line
