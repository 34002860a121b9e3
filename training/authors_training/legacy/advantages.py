"""Generalised advantage estimation for games in which sides move out of step and are paid off turn."""

from authors_env.jit.compile import Array, entry


@entry
def side_advantages(
    sides: Array, values: Array, rewards: Array, ended: Array, gamma: float, smoothing: float,
    carry: Array, advantages: Array, known: Array,
) -> None:  # fmt: skip
    """Each of a side's moves is followed by all that it is paid until its own next move.

    `sides`, `values` and `ended` are [step, game], with a negative side where no learner moved; `rewards` is
    [step, game, side]. `carry` is scratch space of [side, 4]. A side's last move has nothing after it to judge it by,
    and is not `known`.
    """
    paid, next_value, next_advantage, has_next = 0, 1, 2, 3
    for game in range(sides.shape[1]):
        for step in range(sides.shape[0] - 1, -1, -1):
            for side in range(rewards.shape[2]):
                if ended[step, game] or step == sides.shape[0] - 1:
                    carry[side, paid] = carry[side, next_value] = carry[side, next_advantage] = 0.0
                    carry[side, has_next] = ended[step, game]
                carry[side, paid] += rewards[step, game, side]
            side = sides[step, game]
            advantages[step, game], known[step, game] = 0.0, False
            if side >= 0:
                if carry[side, has_next]:
                    future = carry[side, next_value] + smoothing * carry[side, next_advantage]
                    advantages[step, game] = carry[side, paid] + gamma * future - values[step, game]
                    known[step, game] = True
                carry[side, paid], carry[side, has_next] = 0.0, 1.0
                carry[side, next_value], carry[side, next_advantage] = values[step, game], advantages[step, game]
