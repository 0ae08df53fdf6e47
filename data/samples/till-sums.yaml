# The questions are generated. The answers are real: SmolLM2-135M-Instruct and Granite 4.0 350M gave them,
# told to answer with only the amount, in at most 24 tokens.
name: Which model is best? Decided early (sample)
description: Two models' recorded answers to 300 sums. It stops as soon as the better one is known.
dataset:
  file: till-sums.csv
  name: Sums at the till (sample)
tracks:
  - {name: SmolLM2 135M (recorded), recorded: smol}
  - {name: Granite 350M (recorded), recorded: granite}
metrics: [number_match]
decide: {goal: best, margin: 0.02}
