# From the bottom up: each folder uses only those before it. ./dev lint checks that.
foreach(folder base model sdk clients formats connectors mapping config state engine hub api compat
               cluster cli)
  add_subdirectory(${folder})
endforeach()
