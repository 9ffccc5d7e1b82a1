"""The networks that predict a class: fitting them, their counts, and readings of them."""
