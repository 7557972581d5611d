"""The constants of prediction that follow from a profile."""

from ..common.profile import Precision, Profile


def step_of(precision: Precision) -> float:
    return 1 / 4096 if isinstance(precision, str) else precision or 0.0


def constant(value: float) -> int:
    return min(int(value), 2**31 - 1)


def travel(profile: Profile) -> int:
    return constant(step_of(profile.linear_velocity) / profile.position * 2**31 / 32000)


def turn(profile: Profile) -> int:
    return constant(step_of(profile.angular_velocity) * 2**44 / 32000)


def spin(profile: Profile) -> int:
    return constant(step_of(profile.angular_velocity) / profile.rotation * 2**31 / 32000)


def fall(profile: Profile) -> int:
    if not profile.linear_in_steps:
        return 0
    return constant(profile.position / step_of(profile.linear_velocity) * 2**40 / 32000)
