"""The analyses of a launch. Each one listens to the executor's events, and changes nothing.

bounds, unwritten   indices outside their arrays, and reads of what nothing has written
races               data races; `ordering` and `fences` decide which accesses are in a certain order
divergence          barriers and warp operations that not every thread reaches
undefined           uses of a variable that was never assigned, or of a shuffle from an absent lane
costs               sectors, bank conflicts, branches and operators
recording           everything that a few blocks did, for pictures
"""
