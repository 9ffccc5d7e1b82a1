"""Fit node weights and class offsets to the held-out scores. The problem is convex."""

import numpy as np
from scipy.optimize import minimize

from .._jit import Array, vector_kernel
from .fastmath import exp
from .rows import ANCHOR, TRIAL, RowFitness, log_loss, sum_margins
from .._K import K

MAX_WEIGHT = 4.0
_F = np.float32


def refit_weights(fitness: RowFitness, offsets: bool) -> None:
    n=len(fitness.anchor); w=fitness.node_weights; g=np.zeros(len(w))
    lam=K('LAM',2); lo=K('LO',1)
    def f(x):
        loss=_gradient(fitness,x,g)
        d=x[:n]-x[:n].mean(); G=g.copy(); G[:n]+=2*lam*d; G[n:]+=2*lo*x[n:]
        return loss+lam*d@d+lo*x[n:]@x[n:],G
    b=[(0,4)]*n+[(None,None) if offsets else (0,0)]*(len(w)-n)
    w[:]=minimize(f,w,jac=True,method='L-BFGS-B',bounds=b,options=dict(maxiter=int(K('WI',15)),ftol=1e-5)).x
    sum_margins(fitness.prior, fitness.store, w, fitness.blocks.class_ends, fitness.margins[ANCHOR])


@vector_kernel
def _gradient(fitness: RowFitness, weights: Array, gradient: Array) -> float:
    """The log-loss at these weights and offsets, and its gradient."""
    ends, margins, n_nodes = fitness.blocks.class_ends, fitness.margins[TRIAL], len(fitness.anchor)
    n_classes, n_rows = len(ends) - 1, len(fitness.row_weights)
    sum_margins(fitness.prior, fitness.store, weights, ends, margins)
    loss = log_loss(margins, fitness.row_weights, fitness.scratch, True)
    highest, scale = fitness.scratch[0], fitness.scratch[1]
    for row in range(n_rows):
        scale[row] = fitness.row_weights[row] / scale[row]
    for label in range(n_classes):
        gradient[n_nodes + label] = 0
    for slot in range(n_classes - 1):
        slopes = margins[slot * n_rows :]
        for row in range(n_rows):
            slopes[row] = exp(slopes[row] - highest[row]) * scale[row]
        for label in range(n_classes):
            total, part = _F(0), slopes[ends[label] : ends[label + 1]]
            for row in range(len(part)):
                total += part[row]
            gradient[n_nodes + (label + 1 + slot) % n_classes] += total
            gradient[n_nodes + label] -= total
    for node in range(n_nodes):
        total, block = _F(0), fitness.store[node]
        for index in range(len(margins)):
            total += margins[index] * block[index]
        gradient[node] = total
    return loss
