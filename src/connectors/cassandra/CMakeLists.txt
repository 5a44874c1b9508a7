rowtide_module(cassandra USES sdk cql tls LIBRARIES absl::inlined_vector absl::strings)
