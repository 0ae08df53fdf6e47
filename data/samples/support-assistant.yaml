# The benchmark that `evalcore demo` runs. The shop and its policies are invented.
name: Support assistant (sample)
description: Two sizes of SmolLM2 under two prompts, on sample questions to an invented bicycle shop.
dataset:
  file: support-assistant.csv
  name: Bicycle shop support (sample)
tracks:
  - name: 360M, guided
    model: local/HuggingFaceTB/SmolLM2-360M-Instruct
    <<: &guided
      system: You are the support assistant of a bicycle shop. Answer in one sentence, using the policy.
      prompt: "Policy: {context}\n\nCustomer: {input}\n\nWhat does the policy say about this?"
      max_tokens: 64
  - name: 360M, bare
    model: local/HuggingFaceTB/SmolLM2-360M-Instruct
    max_tokens: 64
  - name: 135M, guided
    model: local/HuggingFaceTB/SmolLM2-135M-Instruct
    <<: *guided
  - name: 135M, bare
    model: local/HuggingFaceTB/SmolLM2-135M-Instruct
    max_tokens: 64
metrics:
  - {type: contains, name: Key fact, look_for: phrases}
  - {type: cosine_similarity, name: Similarity, report_only: true}
