# The first comparison of `evalcore demo`. The shop and its policies are invented. The answers are real:
# SmolLM2-360M-Instruct gave them, `guided` as in support-assistant.yaml, and `bare` with no prompt.
name: Two prompts, recorded answers (sample)
description: What SmolLM2 360M answered with a support prompt and without one. The answers were recorded earlier, and are scored here.
dataset:
  file: support-assistant.csv
  name: Bicycle shop support (sample)
tracks:
  - {name: Guided prompt (recorded), recorded: guided}
  - {name: No prompt (recorded), recorded: bare}
metrics:
  - {type: contains, name: Key fact, look_for: phrases}
