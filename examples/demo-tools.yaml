# The tools that the assistant has in `colloquy demo`.
- type: function
  function:
    name: find_guide
    description: Finds a short how-to guide in the library.
    parameters:
      type: object
      properties:
        topic: { type: string, enum: [cooking, money, travel, study, home repair] }
        level: { type: string, enum: [beginner, experienced] }
      required: [topic, level]
