time_units: years
generation_time: 25
demes:
  - name: ancestor
    epochs: [{start_size: N_ancestor, end_time: t_split}]
  - name: highland
    ancestors: [ancestor]
    epochs: [{start_size: N_highland}]
  - name: lowland
    ancestors: [ancestor]
    epochs: [{start_size: N_founders, end_size: N_lowland}]
pulses:
  - {sources: [highland], dest: lowland, time: t_pulse, proportions: [share]}
