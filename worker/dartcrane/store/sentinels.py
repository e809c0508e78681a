"""The sentinels that know which server is the primary."""

import redis
from redis.sentinel import MasterNotFoundError, Sentinel

_SILENT_MS = 3000  # sentinels ping each second
_TIMEOUTS = {"socket_timeout": 0.5, "socket_connect_timeout": 0.5}  # for each, so the next is soon asked


class Sentinels:
    def __init__(
        self, addresses: list[tuple[str, int]], master: str, username: str | None, password: str | None
    ) -> None:
        self._addresses, self._master = addresses, master
        options = {**_TIMEOUTS, "protocol": 2, "driver_info": None}
        self._group = Sentinel(addresses, sentinel_kwargs=options)
        if password:
            # Sentinels have either no password or their servers'. The way that works moves to the front.
            logged_in = options | {"username": username, "password": password}
            self._group.sentinels += Sentinel(addresses, sentinel_kwargs=logged_in).sentinels

    def __str__(self) -> str:
        listed = ",".join(f"{host}:{port}" for host, port in self._addresses)
        return f"{listed}/{self._master}"

    def primary(self) -> tuple[str, int]:
        try:
            host, port = self._group.discover_master(self._master)
        except redis.RedisError:
            raise MasterNotFoundError(
                "no sentinel names a live primary, or all refuse the password"
            ) from None
        return host, port

    def know_a_replica(self) -> bool:
        """Whether one is up, and followed the primary when a sentinel last looked."""
        try:
            replicas = self._group.sentinels[0].sentinel_slaves(self._master)  # the one that answered last
        except redis.RedisError:
            return False
        return any(
            replica["master-link-status"] == "ok" and replica["last-ok-ping-reply"] < _SILENT_MS
            for replica in replicas
        )
