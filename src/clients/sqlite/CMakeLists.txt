rowtide_module(sqlite USES model LIBRARIES SQLite::SQLite3)
