rowtide_add_subfolders()
