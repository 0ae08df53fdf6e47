# A comparison of `evalcore demo`. The handbook and the questions are invented. The passages are the best two of its
# sections by TF-IDF and by all-MiniLM-L6-v2, and Granite 4.0 350M answered from them.
name: Two retrievers, recorded answers (sample)
description: One small model on a workshop's handbook, with its passages found by keywords and by embeddings.
dataset:
  file: workshop-questions.csv
  name: Workshop questions (sample)
tracks:
  - {name: Keywords (recorded), recorded: keywords, retrieved: keywords passages}
  - {name: Embeddings (recorded), recorded: embeddings, retrieved: embeddings passages}
metrics:
  - {type: contains, name: Right answer}
  - {type: retrieval, k: 2}
