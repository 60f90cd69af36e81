"""Statistics on a reference: assignment, calibration and the membership test."""
