"""The number of this release."""

RELEASE = "0.4.1"
