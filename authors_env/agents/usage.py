"""What a language model's play cost, and how much of it had to be replaced."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Usage:
    """Counts of a language model's play. They can be added with `+`.

    Attributes:
        moves: The decisions that the model was asked for. A whole claim is one.
        replaced: Those in which it stated no legal move, so that a random one was played.
        requests: The replies received, refused ones included.
        prompt_tokens: The tokens sent, as the server counts them.
        completion_tokens: The tokens received, as the server counts them.
    """

    moves: int = 0
    replaced: int = 0
    requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: count + getattr(other, name) for name, count in vars(self).items()})

    @property
    def replaced_share(self) -> float:
        """The share of the moves that were replaced; 0 if there were none."""
        return self.replaced / self.moves if self.moves else 0.0

    @property
    def tokens(self) -> int:
        """The tokens sent and received."""
        return self.prompt_tokens + self.completion_tokens
