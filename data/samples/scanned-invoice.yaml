# A comparison of `evalcore demo`. The invoice and both extractors' outputs are invented.
name: Scanned invoice, invented outputs (sample)
description: Two extractors on a scan. One of them takes the last line's amount for the total.
dataset:
  file: scanned-invoice.csv
  name: Scanned invoice (sample)
  input: file
  fields: [supplier, number, date, total]
  attachments: [scanned-invoice.pdf]
tracks:
  - {name: Old extractor (invented), recorded: old}
  - {name: New extractor (invented), recorded: new}
metrics:
  - field_match
