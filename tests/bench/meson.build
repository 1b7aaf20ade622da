suites += {
  'name': 'bench-command',
  'sources': files('bench.c', 'endings.c', 'rows.c'),
  'dependencies': [jansson_dep],
  'depends': [grainway_bench],
}
