"""The rules of GTOC1. Units are kilometres, seconds and kilograms; dates are days of MJD2000."""

DAY = 86_400.0
AU = 149_597_870.66
SUN = 1.32712428e11
"""Its gravitational parameter."""

NAMES = {"V": "Venus", "E": "Earth", "J": "Jupiter", "S": "Saturn", "A": "2001 TW229"}
BODIES = "".join(NAMES)
"""Tables follow this order."""
GIANTS = "JS"
GRAVITY = (324_860.0, 398_601.19, 126.7e6, 37.9e6)
SAFE_RADIUS = (6_351.0, 6_678.0, 600_000.0, 70_000.0)

FIRST_LAUNCH, LAST_LAUNCH = 3_653.0, 10_958.0
LONGEST_FLIGHT = 30 * 365.25
FREE_LAUNCH_SPEED = 2.5
NEAREST_TO_SUN = 0.2 * AU

LAUNCH_MASS = 1_500.0
THRUST = 0.04e-3
EXHAUST_SPEED = 24.516625
