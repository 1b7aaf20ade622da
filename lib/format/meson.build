format_sources = files(
  'definition.c',
  'document.c',
  'geometry.c',
  'history.c',
  'id.c',
  'layout.c',
  'make.c',
  'member.c',
  'planar.c',
)
