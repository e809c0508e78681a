"""A Redis at the end of a slow link, and one that does not tell all."""

import signal
from contextlib import suppress

import pytest

from dartcrane.errors import RedisUnavailableError, RedisUnsuitableError
from dartcrane.store.server import Server
from tests.failover import Link

# Ten times the timeout's pace and ten times 64 KB/s, so that the test takes a tenth of the time.
TIMEOUT = 0.5
BYTES_PER_SECOND = 640_000
VALUE = b"x" * 1_000_000


def test_a_slow_link_carries_a_large_value_once_each_way(stack):
    link = Link(stack.start_redis().port, BYTES_PER_SECOND)
    server = Server(link.url, TIMEOUT)
    server.run_atomically(["SET", "value", VALUE])
    assert server.run(["GET", "value"]) == [VALUE]
    assert link.bytes_sent < 1.1 * len(VALUE)


def test_a_slow_link_that_buffers_everything_costs_one_try_more_and_no_further_ones(stack):
    server = Server(Link(stack.start_redis().port, BYTES_PER_SECOND, greedy=True).url, TIMEOUT)
    with suppress(RedisUnavailableError):
        server.run(["SET", "value", VALUE[:500_000]])
    for _ in range(2):
        assert server.run(["SET", "value", VALUE[:500_000]]) == [b"OK"]


@pytest.mark.parametrize("size", [200_000, 20_000_000])
def test_a_frozen_redis_is_still_noticed_during_a_large_command(stack, size):
    server = Server(stack.start_redis().url, TIMEOUT)
    server.run(["SET", "value", VALUE])
    stack.server.signal_group(signal.SIGSTOP)
    with pytest.raises(RedisUnavailableError, match="cannot reach"):
        server.run(["SET", "value", b"x" * size])
    stack.server.signal_group(signal.SIGCONT)


def test_with_no_maxmemory_the_limit_comes_from_the_servers_memory(stack):
    server = Server(stack.start_redis().url)
    assert server.memory()[1] == stack.redis.info("memory")["total_system_memory"] // 2
    stack.redis.config_set("maxmemory", 50_000_000)
    assert server.memory()[1] == 50_000_000


def test_a_policy_that_info_leaves_out_is_asked_for_or_else_warned_of(stack, monkeypatch, caplog):
    server = Server(stack.start_redis("--maxmemory-policy", "allkeys-lru").url)
    without_policy = server.info("server")
    monkeypatch.setattr(server, "info", lambda _: without_policy)
    with pytest.raises(RedisUnsuitableError, match="allkeys-lru"):
        server.check()
    stack.redis.execute_command("ACL SETUSER default -config")
    server.check()
    assert "does not tell its maxmemory-policy" in caplog.text
