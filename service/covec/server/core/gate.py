"""The former name of `AdmissionControl`, which the explorer still imports."""

from covec.server.core.admission import AdmissionControl as Gate

__all__ = ["Gate"]
