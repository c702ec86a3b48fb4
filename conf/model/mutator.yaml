# Seeded edits to a program's syntax tree: a control that needs no key.
kind: mutator
