# A benchmark that `evalcore demo` runs on this machine. The shop and its policies are invented.
name: Support assistant (sample)
description: Two small models under one prompt, on sample questions to an invented bicycle shop.
dataset:
  file: support-assistant.csv
  name: Bicycle shop support (sample)
tracks:
  - name: SmolLM2 360M
    model: local/HuggingFaceTB/SmolLM2-360M-Instruct
    <<: &guided
      system: You are the support assistant of a bicycle shop. Answer in one sentence, using the policy.
      prompt: "Policy: {context}\n\nCustomer: {input}\n\nWhat does the policy say about this?"
      max_tokens: 64
  - name: Granite 350M
    model: local/ibm-granite/granite-4.0-350m
    <<: *guided
metrics:
  - {type: contains, name: Key fact, look_for: phrases}
