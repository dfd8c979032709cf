uses = [part['control'], part['config'], part['trace'], part['history'], ncurses]
sources = files(
  'output_file.c', 'table_command.c',
  'fit/jsonl.c', 'fit/parameters.c', 'fit/problem.c', 'fit/table.c', 'fit/table_answer.c',
  'fit/table_columns.c', 'fit/table_options.c', 'fit/table_plot.c', 'fit/table_report.c',
  'fit/table_roles.c', 'fit/table_study.c',
  'operator/client.c', 'operator/explain.c', 'operator/fields.c', 'operator/hold.c',
  'operator/options.c', 'operator/overview.c', 'operator/status.c', 'operator/terminal.c',
  'operator/top.c', 'operator/top_screen.c',
  'operator/doctor/check_host.c', 'operator/doctor/check_vms.c', 'operator/doctor/doctor.c',
  'operator/doctor/findings.c', 'operator/doctor/survey.c',
  'plot/axis.c', 'plot/plot.c',
  'report/chart.c', 'report/command.c', 'report/fits.c', 'report/highlights.c', 'report/page.c',
  'report/question.c', 'report/table.c', 'report/text.c', 'report/words.c',
  'replay/chart.c', 'replay/command.c', 'replay/driver.c', 'replay/notes.c', 'replay/options.c',
  'replay/peers.c', 'replay/progress.c', 'replay/report_json.c', 'replay/report_text.c',
  'replay/result.c', 'replay/score.c', 'replay/sources.c', 'replay/steps.c',
)
