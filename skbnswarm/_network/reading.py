"""`read_network`."""

from os import PathLike

from .._export.network_files import read_network_file
from .network import BayesianNetwork


def read_network(path: str | PathLike[str], encoding: str | None = None) -> BayesianNetwork:
    """Read a network that this or another program wrote.

    Parameters
    ----------
    path : str or path
        Its extension gives the format: ``.bif``, ``.xml``, ``.bifxml`` or ``.xmlbif`` (XMLBIF),
        ``.net`` or ``.oobn`` (Hugin) or ``.xdsl`` (GeNIe), each also with ``.gz``.
    encoding : str, optional
        By default UTF-8, or what an XML file declares.

    Returns
    -------
    BayesianNetwork
        With the names and bins that it had, if `BayesianNetwork.to_file` wrote the file.

    Raises
    ------
    ValueError
        If the file is not a valid network, is past a limit, or has a node that is not a discrete
        chance node. The message names the line or the node.

    Notes
    -----
    BIF may have comments, quoted names, ``default`` rows, and a whole ``table``, in which the
    child's state varies slowest. Hugin's boolean, numbered and interval nodes get states such as
    ``0 - 5``, and a node with an expression needs its ``data`` too. GeNIe's nodes are named by
    their identifiers.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skbnswarm import NaiveBayesClassifier, read_network
    >>> model = NaiveBayesClassifier().fit([["sun"], ["rain"]], ["play", "stay"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.network_.to_file(pathlib.Path(folder, "net.xdsl"))
    ...     read_network(pathlib.Path(folder, "net.xdsl")).edges
    [('class', 'x0')]
    """
    return BayesianNetwork(*read_network_file(path, encoding))
