"""The kinds of node, one to a file, and the network that is made of them."""
