"""A job: its request, how it is launched, the driver that runs its stages, and its handle."""
