rowtide_module(mysql USES mysql_wire LIBRARIES absl::strings)
