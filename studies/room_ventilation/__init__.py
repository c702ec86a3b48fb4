"""Where to put two vents and a baffle, so that a room clears a pollutant with little fan power."""
