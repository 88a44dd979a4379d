from array import array
from typing import Any, Literal, TypeVar

from numpy import floating
from numpy.typing import ArrayLike, NDArray

version: str

class Network:
    threads: int
    _owner: object
    def __call__(
        self, x: ArrayLike, *, out: NDArray[floating[Any]] | None = None, threads: int = ...
    ) -> NDArray[floating[Any]]: ...
    def _describe(
        self,
    ) -> tuple[
        str,
        int,
        int,
        int,
        float,
        float,
        Literal["proved", "lemma", "claimed"] | None,
        str | None,
        bytes,
        bytes,
    ]: ...

_Network = TypeVar("_Network", bound=Network)

def request(
    action: str,
    bindings: tuple[bytes, ...],
    texts: dict[str, bytes | None],
    stop: array[int],
    /,
    **amounts: float,
) -> tuple[object | None, str, str]: ...
def latex(owner: object, /) -> str: ...
def restore(saved: bytes, /) -> tuple[object | None, str, str]: ...
def save(owner: object, /) -> bytes: ...
def open(path: bytes, /) -> tuple[object | None, str]: ...
def network(kind: type[_Network], owner: object, index: int, /) -> _Network | None: ...
def jacobian(kind: type[Network], owner: object, index: int, /) -> tuple[Network | None, str]: ...
