add_library(clmux_proto STATIC
  dtype.c
  element.c
  error.c
  frame.c
  image.c
  npy.c
  priority.c
  ring.c
  shape.c
  text.c
  value.c
  writer.c
)
target_include_directories(clmux_proto PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(clmux_proto PUBLIC PkgConfig::MSGPACK m)
