uses = [regression, libm]
sources = files(
  'balloon.c', 'boot.c', 'burst.c', 'cache.c', 'controller.c', 'distress.c', 'gate.c', 'guest.c',
  'observe.c', 'reading.c', 'report.c', 'shedding.c', 'sizing.c', 'standing.c', 'watch.c',
  'budget/budget.c', 'budget/fill.c', 'budget/supply.c',
  'demand/demand.c', 'demand/need_stats.c', 'demand/network.c', 'demand/periodicity.c',
  'demand/rise_patterns.c', 'demand/rise_table.c', 'demand/signals.c', 'demand/solver.c',
  'demand/spikes.c', 'demand/surge.c', 'demand/trend.c',
)
