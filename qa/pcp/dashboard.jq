# Prints what is wrong with the structure of a Grafana dashboard.
def formats: {timeseries: "time_series", "state-timeline": "time_series", table: "metrics_table", flamegraph: "flamegraph_grafana"};
def unless(fine; complaint): if fine then empty else complaint end;
def distinct: length == (unique | length);
def cells: range(.x; .x + .w) as $x | range(.y; .y + .h) | [$x, .];

. as $dashboard
| (.templating.list[] | select(.type == "datasource").query) as $source
| [.templating.list[].name] as $variables
| unless(.uid and .title and .schemaVersion; "no uid, title or version"),
  unless([.panels[].id] | distinct; "two panels share an id"),
  unless([.panels[].gridPos | cells] | distinct and all(first < 24); "panels overlap or stick out"),
  unless(any(.panels[].targets[].expr; startswith("hwperf.source.state")); "no panel shows the state"),
  unless(any(.panels[].targets[].expr; startswith("hwperf.source.missed")); "no panel shows the gaps"),
  (.panels[] | . as $panel
   | unless(.datasource == {type: $source, uid: "${datasource}"}; "another data source"),
     unless([.targets[].refId] | length > 0 and distinct; "no queries, or two of one name"),
     unless(all(.targets[]; .format == formats[$panel.type]); "a format that the panel cannot draw"),
     unless([.targets[] | .expr, .hostspec // "" | scan("\\$(\\w+)")[]] - $variables == []; "an unknown variable")
   | "\($panel.title): \(.)")
| "\($dashboard.title): \(.)"
