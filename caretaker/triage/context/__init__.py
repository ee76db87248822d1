"""What the model is shown, as sections. Each is one function, and an entry in the `sections` of a stage."""
