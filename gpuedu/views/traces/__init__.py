"""Pictures of traces.

`calls` splits a trace into the algorithms that ran. A module for each algorithm turns a call into a
`Diagram`: rows of cells, which `rows` draws or sets as text, and a panel about one stage.
`summary` joins the diagrams.
"""
