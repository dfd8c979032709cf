uses = [part['text'], libcsv, jansson]
sources = files(
  'csv.c', 'csv_columns.c', 'input.c', 'json.c', 'json_walk.c', 'known_names.c', 'mixing.c',
  'number.c', 'recorder.c', 'recording_name.c', 'records.c', 'sadf.c', 'spool.c', 'table.c',
  'table_layout.c', 'timestamp.c', 'trace.c',
)
