# A benchmark that `evalcore demo` runs on this machine. The shop, its orders and its tools' results are invented.
name: Order desk (sample)
description: A small model with two tools, in short conversations that are each held twice.
dataset:
  file: order-desk.csv
  name: Order desk conversations (sample)
  attachments: [delivery-policy.md]
tracks:
  - name: Granite with tools
    model: local/ibm-granite/granite-4.0-350m
    system: You are a helpful assistant of a bicycle shop. Call a tool only when you have its arguments; otherwise just reply.
    temperature: 0.7
    max_tokens: 64
    max_tool_rounds: 2
    tools:
      - name: get_order
        description: Look up an order
        parameters: {type: object, properties: {order_id: {type: string}}, required: [order_id]}
        result: {status: shipped, arrives: Friday}
      - name: check_stock
        description: Look up an item's stock and price
        parameters: {type: object, properties: {item: {type: string}}, required: [item]}
        result: {in_stock: 4, price: $59}
metrics:
  - tool_calls
  - {type: contains, name: Key fact}
iterations: 2
