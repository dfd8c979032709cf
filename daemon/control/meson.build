uses = [regression, libm, glib]
sources = files(
  'balloon.c', 'controller.c', 'gate.c', 'guest.c', 'lifecycle.c', 'meter.c', 'names.c', 'report.c',
  'resize.c', 'situation.c', 'trim.c',
  'budget/account.c', 'budget/budget.c', 'budget/fill.c', 'budget/pacing.c', 'budget/pool.c',
  'advisers/burst.c', 'advisers/cache.c', 'advisers/clock.c', 'advisers/demand.c',
  'advisers/distress.c', 'advisers/lifecycle.c', 'advisers/margin.c', 'advisers/panel.c',
  'demand/demand.c', 'demand/need_stats.c', 'demand/network.c', 'demand/periodicity.c',
  'demand/rise_table.c', 'demand/signals.c', 'demand/solver.c', 'demand/spikes.c',
  'demand/surge.c', 'demand/trend.c',
)
