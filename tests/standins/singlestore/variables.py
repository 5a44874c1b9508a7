"""System variables. Any other, such as one of MariaDB's, is unknown."""

from collections import ChainMap

from .errors import SqlError, not_built, unsupported
from .readings import PREFIX, READINGS

MYSQL_VERSION = "5.7.32"
DEFAULT_CHARSET, DEFAULT_COLLATION = "utf8mb4", "utf8mb4_general_ci"

Value = str | int

_READ_ONLY: dict[str, Value] = {
    "aggregator_id": 1,
    "hostname": "stand-in",
    "local_infile": 1,
    "lower_case_table_names": 0,
    "memsql_version": "8.9.0",
    "port": 3306,
    "system_time_zone": "UTC",
    "transaction_isolation": "READ-COMMITTED",
    "tx_isolation": "READ-COMMITTED",
    "version": MYSQL_VERSION,
    "version_comment": "SingleStoreDB stand-in",
}
_GLOBAL: dict[str, Value] = {
    "data_conversion_compatibility_level": "8.0",
    "default_table_type": "columnstore",
    "enable_observe_queries": 0,
    "max_allowed_packet": 100 * 2**20,
    "observe_agg_timeout_secs": 3600,
    "snapshots_to_keep": 2,
    **{PREFIX + point: readings[0] for point, readings in READINGS.items()},
}
_COLLATIONS: dict[str, Value] = dict.fromkeys(
    ("collation_connection", "collation_database", "collation_server"), DEFAULT_COLLATION
)
_SESSION: dict[str, Value] = {
    "autocommit": 1,
    "character_set_client": DEFAULT_CHARSET,
    "character_set_connection": DEFAULT_CHARSET,
    "character_set_results": DEFAULT_CHARSET,
    "character_set_server": DEFAULT_CHARSET,
    "enable_extended_types_metadata": 0,
    "lock_wait_timeout": 60,
    "net_read_timeout": 3600,
    "net_write_timeout": 3600,
    "sql_mode": "STRICT_ALL_TABLES",
    "time_zone": "SYSTEM",
    "vector_type_project_format": "JSON",
    "wait_timeout": 28800,
}
# The only values that the stand-in can act on.
_BUILT: dict[str, set[Value]] = {
    "data_conversion_compatibility_level": {"6.0", "8.0"},
    "default_table_type": {"columnstore", "rowstore"},
    **{PREFIX + point: set(readings) for point, readings in READINGS.items()},
}
_SQL_MODES = {"", "STRICT_ALL_TABLES", "ONLY_FULL_GROUP_BY", "NO_AUTO_CREATE_USER"}


def server_defaults() -> dict[str, Value]:
    return _READ_ONLY | _GLOBAL | _COLLATIONS | _SESSION


class Variables:
    """Those of one session, over those that all share."""

    def __init__(self, shared: dict[str, Value]) -> None:
        self.shared = shared
        self.session = ChainMap({"max_allowed_packet": shared["max_allowed_packet"]}, shared)

    @property
    def coerces_silently(self) -> bool:
        return self.shared["data_conversion_compatibility_level"] == "6.0"

    def get(self, name: str, is_global: bool) -> Value:
        if name not in self.shared:
            raise SqlError(1193, "HY000", f"Unknown system variable '{name}'")
        return (self.shared if is_global else self.session)[name]

    def check(self, name: str, is_global: bool, value: Value) -> None:
        """Raises unless the variable can be given this value."""
        current = self.get(name, is_global=True)
        if name in _READ_ONLY:
            raise SqlError(1238, "HY000", f"Variable '{name}' is a read only variable")
        if name in _GLOBAL and not is_global:
            raise SqlError(1229, "HY000", f"Variable '{name}' is a GLOBAL variable")
        if name in _COLLATIONS and value != current:
            raise unsupported(f"{name} other than the global one")
        if name == "sql_mode" and not set(str(value).upper().split(",")) <= _SQL_MODES:
            raise SqlError(1231, "42000", f"Variable '{name}' can't be set to '{value}'")
        if value not in _BUILT.get(name, {value}):
            raise not_built(f"{name} = {value}")
