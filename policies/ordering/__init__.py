"""Which URL goes first: the orders, their signals, and PageRank over the link graph."""
