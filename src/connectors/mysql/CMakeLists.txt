rowtide_module(mysql USES mysql_client LIBRARIES absl::strings)
