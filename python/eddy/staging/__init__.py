"""Staging: the translated function runs on stand-ins, which call the builder.

| Module | Job |
|---|---|
| stage | The open blocks, the journal of stores, and what survives a restart |
| standins | Number, Scalar, Array, Choice and List; `emit` |
| nests, patterns, joins | How Python values are taken apart, laid out and joined |
| objects, views | The identity of containers, and of arrays |
| control, loops | Branches, choices, staged errors and pins; loops |
| iteration, lists, text | `for`, lists and f-strings |
| calls, attributes, operators, subscripts, protocols | Python's data model |
| capture, outbox | Arguments and all else that is older than the call; stores to those |
| convert | What translated code calls |
| builtins/ | Python's built-in functions, the methods of its containers, and `math` |

A spelling is plain Python over stand-ins. It registers functions with `calls.implements` and
methods with `standins.method`. It builds with `standins.emit`, `control.branch` and `loops.loop`,
or has its own control flow staged with `calls.translated`. To raise as Python would, it raises, or
uses `standins.check` for what only the run can tell. For a gap in eddy it calls `stage.refuse`.
"""
