rowtide_module(cassandra USES connector cql tls LIBRARIES absl::inlined_vector absl::strings)
