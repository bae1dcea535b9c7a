# The tools of tools.yaml, as OpenAI function definitions. The same list can be written in JSON.
- type: function
  function:
    name: find_order
    description: Looks up an order, with its items, its delivery status and its dates.
    parameters:
      type: object
      properties:
        order_number: { type: string, description: The number on the receipt or in the confirmation email. }
      required: [order_number]
      additionalProperties: false

- type: function
  function:
    name: book_return
    description: Books the return of one product from an order, and gives a reference for the return label.
    parameters:
      type: object
      properties:
        order_number: { type: string }
        product: { type: string, enum: [Drift kettle, Ember toaster, Gale blender] }
        remedy: { type: string, enum: [refund, replacement, repair] }
      required: [order_number, product, remedy]
      additionalProperties: false
