"""Three models of a graph, on adjacency matrices, which are quicker to make than networkx's."""

from collections.abc import Callable

import numpy as np
from numpy import ndarray as Array
from numpy.random import Generator
from scipy.spatial.distance import pdist, squareform

import labkit as lk


def _closest_pairs(distances: Array, edges: int) -> Array:
    return squareform((distances < np.partition(distances, edges)[edges]).astype(float))


def random(nodes: int, edges: int, rng: Generator) -> Array:
    """Every pair of nodes is as likely to be joined."""
    return _closest_pairs(rng.random(nodes * (nodes - 1) // 2), edges)


def geometric(nodes: int, edges: int, rng: Generator) -> Array:
    """Nodes lie in a square, and the closest pairs are joined."""
    return _closest_pairs(pdist(rng.random((nodes, 2))), edges)


def attachment(nodes: int, edges: int, rng: Generator) -> Array:
    """Each new node joins a few old ones, chosen in proportion to their degrees."""
    links, graph = round(edges / nodes), np.zeros((nodes, nodes))
    degrees, waits = np.zeros(nodes), rng.exponential(size=(nodes, nodes))
    for new in range(links, nodes):
        # The first to finish a race at these rates are a weighted draw without replacement.
        old = (degrees[:new] / waits[new, :new]).argsort()[-links:]
        graph[new, old] = 1
        degrees[old] += 1
        degrees[new] = links
    return graph + graph.T


def summaries(graph: Array) -> dict[str, float]:
    degrees = graph.sum(axis=1)
    clustering = np.sum(graph @ graph * graph) / (degrees @ (degrees - 1))
    return {"clustering": clustering, "hub": degrees.max(), "spread": degrees.std()}


def _candidate(name: str, draw: Callable[[int, int, Generator], Array]) -> lk.Candidate:
    return lk.Candidate(
        name,
        fit=lambda graph: int(graph.sum()) // 2,
        simulate=lambda edges, graph, rng: draw(len(graph), edges, rng),
    )


GENERATORS = {"random": random, "attachment": attachment, "geometric": geometric}
CANDIDATES = [_candidate(name, draw) for name, draw in GENERATORS.items()]
