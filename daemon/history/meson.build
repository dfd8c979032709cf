uses = [part['text'], part['workers'], part['control'], jansson, sqlite]
sources = files(
  'answer.c', 'fits.c', 'forecast.c', 'history.c', 'period.c', 'reading.c', 'report.c', 'sizing.c',
  'store.c', 'summary.c',
)
