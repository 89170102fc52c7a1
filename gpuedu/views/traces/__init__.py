"""Pictures of traces.

`calls` splits a trace into the algorithms that ran. A module for each algorithm turns a call into a `Diagram`
(rows of cells, and a panel about one stage), which `rows` draws or sets as text. `summary` joins the diagrams.
"""
